#!/usr/bin/env bash
# test.sh [STAGE...] runs on a built package; `./build.sh test` builds it first.
set -euo pipefail
source "$(dirname "$0")/env.sh"

node_tests() { node --test --test-concurrency=1 --test-reporter=spec "$@"; }

# The wasm crates have no tests, and their macros would change the features of shared dependencies.
native_crates=(--workspace --exclude 'emochat-wasm-*')

wasm_clippy() {
  CARGO_TARGET_WASM32_UNKNOWN_UNKNOWN_RUSTFLAGS=-Ctarget-feature=+simd128 \
    cargo clippy --locked --release --lib --target wasm32-unknown-unknown --target-dir "$TARGET" "$@"
}

lint() {
  cargo fmt --all --check
  cargo clippy --locked --release --all-targets "${native_crates[@]}" -- -D warnings
  wasm_clippy --package 'emochat-wasm-*' -- -D warnings
  wasm_clippy --package emochat-kernel -- -D warnings -Ctarget-feature=+relaxed-simd
  npm run --silent lint
  npm run --silent types
  train/run.sh lint
  node_tests tests/layers.test.mjs
}
models() { scripts/test-models.sh; }
native() { cargo test --locked --release "${native_crates[@]}"; }
arm() { scripts/test-arm.sh; }
server() { node_tests tests/server/*.test.mjs; }
node_api() { node_tests tests/node/*.test.mjs; }
browser() { node_tests tests/browser/*.test.mjs; }
docs() { node_tests tests/docs/*.test.mjs; }
soak() { node tests/soak/soak.mjs --minutes 0.1 --model tiny; }
# Only when asked for, as it compiles the whole command again.
arm_command() { scripts/test-arm-command.sh; }
# Only when asked for, as it compiles our crates again for each way to install, and installs Next.js and Angular.
install() { node_tests tests/install/*.test.mjs; }
# Only when asked for, as it needs LibreOffice: apt-get install libreoffice-calc-nogui
spreadsheet() { node_tests tests/spreadsheet/*.test.mjs; }
# Only when asked for, as it installs five site generators, and needs: apt-get install hugo jekyll jekyll-theme-minima
generators() { node_tests tests/generators/*.test.mjs; }

run_stages() {
  for stage in "$@"; do
    echo "== $stage (at $SECONDS s)"
    "$stage"
  done
}

# Runs at exit, so that lint is waited for and shown after a failed stage too.
finish_lint() {
  local status=$?
  wait "$linting" || status=$?
  cat "$lint_log"
  ((status == 0)) || echo "== failed: see the last stage before lint, and lint" >&2
  exit "$status"
}

if (($# > 0)); then
  run_stages "$@"
else
  run_stages models native arm
  # The later stages mostly leave a core idle, so lint runs beside them.
  lint_log=$CACHE/lint.log
  # In a process group of its own, so that all of it can be stopped: Ctrl-C does not reach a background job.
  set -m
  nice -n 19 scripts/test.sh lint </dev/null >"$lint_log" 2>&1 &
  linting=$!
  set +m
  trap 'kill -- "-$linting"' INT TERM
  trap finish_lint EXIT
  run_stages server node_api browser docs soak
fi
