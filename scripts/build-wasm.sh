#!/usr/bin/env bash
# Builds into www/wasm the engine for chat models and the engine for encoders, each as four wasm files and
# one glue module, and then the other modules.
set -euo pipefail
source "$(dirname "$0")/env.sh"
out=www/wasm
work=$TARGET/wasm-bindgen
others=(encoder grammar risk search tables)

# stamp_of MODULE... is the checksum of everything that decides these modules: the compiler and its
# settings, the crates that they depend on, the sources of ours among those, and the data that they embed.
stamp_of() {
  local crates sources data
  crates=$(cargo tree --locked "${@/#/--package=emochat-wasm-}" --target wasm32-unknown-unknown \
    --edges normal,build --prefix none --format '{p} {f}') || return
  crates=${crates//"$(pwd -P)/"/}
  # Neither tests nor the indexer are compiled for wasm, and a page fetches risk.bin as a file.
  sources=$(find $(sed -n 's|.*(\(src/[^)]*\)).*|\1|p' <<<"$crates" | sort -u) -type f \
    ! -name '*tests.rs' ! -path '*/tests/*' ! -path 'src/search/indexer/*' | sort) || return
  data=$(sed -n 's|.*"[./]*\.\./\(data/[^"]*\)".*|\1|p' $sources | sed '/risk\.bin$/d' | sort -u)
  {
    rustc --version
    echo "$crates"
    sed -n '/^\[workspace.package/,/^$/p; /^\[profile/,$p' Cargo.toml
    cksum $sources $data scripts/{build-wasm.sh,finish-wasm.mjs}
  } | cksum
}

# Shared memory needs std built with atomics, which stable Cargo does only under this switch.
export RUSTC_BOOTSTRAP=1
export CARGO_TARGET_WASM32_UNKNOWN_UNKNOWN_RUSTFLAGS=-Ctarget-feature=+atomics,+bulk-memory,+simd128
link=(--shared-memory --import-memory --max-memory=4294967296
  --export=__wasm_init_tls --export=__tls_size --export=__tls_align --export=__tls_base --export=__heap_base)

# Next to nothing of these is used, so their functions are compiled only where they are called.
lazy=(-Zprofile-hint-mostly-unused)
for crate in candle-core gemm-{c32,c64,f16,f32,f64} rayon; do
  lazy+=(--config "profile.wasm.package.$crate.hint-mostly-unused=true")
done

# Every visitor downloads the engine, so it is optimised as a whole, and its cold parts for size alone.
small=(-Zbuild-std-features=optimize_for_size --config 'profile.wasm.lto="fat"' --config profile.wasm.codegen-units=1)
for crate in candle-core minijinja{,-contrib} serde_json; do
  small+=(--config "profile.wasm.package.$crate.opt-level='z'")
done
# The kernels' code is generated in that last step too. Their own inlining is done by then.
whole=(-Cllvm-args=-disable-lsr -Cllvm-args=-inline-threshold=3)
# Each of our crates is optimised once before that step, and must not inline more there.
for crate in core encoder engine openai risk wasm-boundary; do
  small+=(--config "profile.wasm.package.emochat-$crate.rustflags=['${whole[0]}', '${whole[1]}']")
done

# These flags reach only the kernels, so that builds share the compiled dependencies.
# Loop strength reduction turns the constant offsets of loads, which are free, into additions.
kernel_flags() {
  kernel=(-Zprofile-rustflags --config
    "profile.wasm.package.emochat-kernel.rustflags=['-Cllvm-args=-disable-lsr', '-Ctarget-feature=$1']")
}

# bind CRATE FLAGS...
bind() {
  wasm-bindgen --target web --omit-default-module-path --remove-name-section --remove-producers-section \
    "${@:2}" "$TARGET/wasm32-unknown-unknown/wasm/$1.wasm"
}

# engine GLUE PREFIX [CARGO_FLAG] builds one engine for the SIMD in $simd.
engine() {
  cargo rustc --locked --package emochat-wasm-runtime "${@:3}" --profile wasm --target wasm32-unknown-unknown \
    -Zbuild-std=std,panic_abort "${small[@]}" "${lazy[@]}" "${kernel[@]}" -- "${link[@]/#/-Clink-arg=}" "${whole[@]}"
  bind emochat_wasm_runtime --out-dir "$work/$simd" --out-name "$1"
  node scripts/finish-wasm.mjs "$work/$simd/$1_bg.wasm" "$out/$2$simd"
}

build_runtime() {
  for simd in simd128 relaxed; do
    features=+simd128
    [[ $simd == simd128 ]] || features=+relaxed-simd
    kernel_flags "$features"
    engine emochat ''
    engine emo emo- --no-default-features
  done
  for glue in emochat emo; do
    cmp "$work"/{simd128,relaxed}/$glue.js
    cp "$work"/simd128/$glue.{js,d.ts} "$out"
  done
}

build_others() {
  # The other modules need no threads, so they take the toolchain's own std.
  export CARGO_TARGET_WASM32_UNKNOWN_UNKNOWN_RUSTFLAGS=-Ctarget-feature=+simd128
  for crate in aho-corasick calamine fancy-regex js-sys regex-{automata,syntax} rust_xlsxwriter tokenizers; do
    lazy+=(--config "profile.wasm.package.$crate.hint-mostly-unused=true")
  done
  kernel_flags +simd128
  cargo build --locked "${others[@]/#/--package=emochat-wasm-}" --profile wasm --target wasm32-unknown-unknown \
    "${lazy[@]}" "${kernel[@]}"
  for name in "${others[@]}"; do
    bind "emochat_wasm_$name" --out-dir "$work/$name" --out-name "$name"
    cp "$work/$name/$name".{js,d.ts} "$out"
    cp "$work/$name/${name}_bg.wasm" "$out/$name.wasm"
  done
}

# once NAME MODULE... runs build_NAME unless those modules' stamp is unchanged. Cargo keeps one build of a
# cdylib, so left to itself it would compile both of the runtime's again each time.
once() {
  local file=$out/$1.stamp stamp
  stamp=$(stamp_of "${@:2}")
  [[ ! -f $file || $(<"$file") != "$stamp" ]] || return 0
  rm -f "$file"
  "build_$1"
  echo "$stamp" >"$file"
}

mkdir -p "$out"
once runtime runtime
once others "${others[@]}"
