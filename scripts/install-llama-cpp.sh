#!/usr/bin/env bash
# Installs conda-forge's llama.cpp into .cache/tools/llama.cpp, for the interoperability tests and the benchmark.
set -euo pipefail
cd "$(dirname "$0")/.."

build=9222
prefix="$PWD/.cache/tools/llama.cpp"
# Written last, so that an interrupted installation is done again.
stamp="$prefix/installed-$build"
[[ -e $stamp ]] && exit 0

if ! command -v micromamba >/dev/null; then
  echo "Installing llama.cpp needs micromamba on PATH: https://mamba.readthedocs.io" >&2
  exit 1
fi
rm -rf "$prefix"
micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "llama.cpp=$build=cpu*"
touch "$stamp"
