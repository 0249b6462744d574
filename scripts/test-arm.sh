#!/usr/bin/env bash
# Runs the kernels' tests as ARM code under qemu-user, where they compare NEON with the scalar reference.
set -euo pipefail
source "$(dirname "$0")/env.sh"
source scripts/tools.sh
target=aarch64-unknown-linux-musl
rustup target add $target
install_programs qemu-aarch64=qemu-user
mkdir -p "$TARGET"
rustc --edition=2024 --test -O -Awarnings --target=$target -Clinker=rust-lld -o "$TARGET/arm-kernels" src/kernel/mod.rs
qemu-aarch64 -cpu max "$TARGET/arm-kernels"
