# Sourced by build.sh: installs what is missing. Rust and Node.js themselves must be there.

has() { command -v "$1" >/dev/null; }

fail() {
  echo "$1" >&2
  exit 1
}

# rustup is the usual way. Where it cannot reach its downloads, conda-forge has a whole toolchain.
install_rust_parts() {
  local conda=$CACHE/tools/rust root
  [[ ! -x $conda/bin/cargo ]] || PATH=$conda/bin:$PATH
  has cargo || fail "Install Rust 1.95 or later first."
  root=$(rustc --print sysroot)/lib/rustlib
  [[ ! -d $root/src/rust/library || ! -d $root/wasm32-unknown-unknown ]] || return 0
  has rustup && rustup component add rust-src clippy rustfmt && rustup target add wasm32-unknown-unknown && return
  has micromamba || fail "Rust needs its rust-src component and its wasm32-unknown-unknown target."
  micromamba create -y -q -p "$conda" -c conda-forge rust=1.96 rust-src=1.96 rust-std-wasm32-unknown-unknown=1.96
  PATH=$conda/bin:$PATH
}

install_build_tools() {
  has npm || fail "Install Node.js 20 or later first."
  install_rust_parts
  [[ -d node_modules/esbuild ]] || npm ci --ignore-scripts
  # The tool must be of exactly the library's version.
  local version
  version=$(sed -n '/^name = "wasm-bindgen"$/{n;s/[^0-9.]//gp;}' Cargo.lock)
  if ! has wasm-bindgen || [[ $(wasm-bindgen --version) != "wasm-bindgen $version" ]]; then
    CARGO_PROFILE_RELEASE_OPT_LEVEL=0 cargo install wasm-bindgen-cli --version "$version" \
      --bin wasm-bindgen --no-default-features --root "$CACHE/tools"
  fi
}

# install_programs PROGRAM=DEBIAN_PACKAGE...
install_programs() {
  local missing=() pair sudo=()
  for pair in "$@"; do has "${pair%=*}" || missing+=("${pair#*=}"); done
  ((${#missing[@]} > 0)) || return 0
  has apt-get || fail "Install these first: ${missing[*]}"
  [[ $EUID == 0 ]] || sudo=(sudo)
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

install_browser() {
  [[ -n ${CHROMIUM:-} ]] || install_programs chromium=chromium
}

install_test_tools() {
  install_browser
  install_programs firefox-esr=firefox-esr WebKitWebDriver=webkit2gtk-driver Xvfb=xvfb xauth=xauth
  scripts/install-promtool.sh
  scripts/install-llama-cpp.sh
}
