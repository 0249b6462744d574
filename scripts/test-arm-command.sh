#!/usr/bin/env bash
# Builds the command for Linux on ARM, and checks under qemu-user that it answers as this machine's build does.
# It needs that build, and the models emo-mini and smollm2-135m from scripts/test-models.sh.
set -euo pipefail
source "$(dirname "$0")/env.sh"
source scripts/tools.sh

target=aarch64-unknown-linux-gnu
install_programs qemu-aarch64=qemu-user aarch64-linux-gnu-gcc=crossbuild-essential-arm64
[[ -d $(rustc --print sysroot)/lib/rustlib/$target ]] || rustup target add $target
# In a folder of its own, so that this long build does not lock out the native one.
CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc \
  cargo build --locked --release --target $target --target-dir "$TARGET/arm"

# same_answer EXPECTED_WORD ARGUMENT...
same_answer() {
  local here arm cpu
  here=$("$TARGET/release/emochat" "${@:2}")
  [[ $here == *"$1"* ]] || fail "This machine's build answers without '$1': $here"
  # A Cortex-A53 has neither dot products nor half-precision arithmetic.
  for cpu in max cortex-a53; do
    arm=$(qemu-aarch64 -cpu $cpu -L /usr/aarch64-linux-gnu "$TARGET/arm/$target/release/emochat" "${@:2}")
    [[ $arm == "$here" ]] || fail "ARM ($cpu) answers '$arm', and this machine '$here'."
    echo "ARM ($cpu) agrees: $arm"
  done
}

same_answer negative emo 'The battery died after two days' --model "$CACHE/models/emo-mini"
same_answer Paris chat 'What is the capital of France?' --temperature 0 --max-tokens 8 --model "$CACHE/models/smollm2-135m"
