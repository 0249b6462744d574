#!/usr/bin/env bash
# Builds the four wasm files and their one glue module into www/wasm.
set -euo pipefail
source "$(dirname "$0")/env.sh"
out=www/wasm
work=$TARGET/wasm-bindgen

# Shared memory needs std built with atomics, which stable Cargo does only under this switch.
export RUSTC_BOOTSTRAP=1
export CARGO_TARGET_WASM32_UNKNOWN_UNKNOWN_RUSTFLAGS=-Ctarget-feature=+atomics,+bulk-memory,+simd128
link=(--shared-memory --import-memory --max-memory=4294967296
  --export=__wasm_init_tls --export=__tls_size --export=__tls_align --export=__tls_base --export=__heap_base)

# Next to nothing of these is used, so their functions are compiled only where they are called.
lazy=(-Zprofile-hint-mostly-unused)
for crate in candle-{nn,transformers}; do
  lazy+=(--config "profile.wasm.package.$crate.hint-mostly-unused=true")
done

mkdir -p "$out"
for simd in simd128 relaxed; do
  # These flags reach only our own crate, so both builds share the compiled dependencies.
  # Loop strength reduction turns the constant offsets of loads, which are free, into additions.
  flags=("${link[@]/#/-Clink-arg=}" -Cllvm-args=-disable-lsr)
  [[ $simd == simd128 ]] || flags+=(-Ctarget-feature=+relaxed-simd)
  cargo rustc --locked --lib --crate-type cdylib --profile wasm --target wasm32-unknown-unknown \
    -Zbuild-std=std,panic_abort "${lazy[@]}" -- "${flags[@]}"
  wasm-bindgen --target web --omit-default-module-path --remove-name-section --remove-producers-section \
    --out-dir "$work/$simd" "$TARGET/wasm32-unknown-unknown/wasm/emochat.wasm"
  node scripts/finish-wasm.mjs "$work/$simd/emochat_bg.wasm" "$out/$simd"
done
cmp "$work"/{simd128,relaxed}/emochat.js
cp "$work"/simd128/emochat.{js,d.ts} "$out"
