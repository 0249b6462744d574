#!/usr/bin/env bash
# ./build.sh [package | demo | site | release | check-preset | test | bench | score-chat | soak]
set -euo pipefail
source "$(dirname "$0")/scripts/env.sh"
source scripts/tools.sh

package() {
  install_build_tools
  scripts/build-wasm.sh
  npm run --silent build
}

# everything [COMMAND...] builds the package. Beside that it builds the program, and then runs COMMAND.
# Each build has stretches on one core or waiting for downloads, which the other fills.
everything() {
  install_rust_parts
  export CARGO_TERM_PROGRESS_WHEN=never
  # A pipeline, because Ctrl-C does not reach a background job.
  { cargo build --locked --release && "$@"; } >&2 | package
}

# site [MODEL]: a preset, or anything else that `emochat pack` takes. The site has emo-mini beside it.
site() {
  local source=${1:-granite-4.0-350m} model
  model=site-$(basename "$source")
  if [[ -f $source/manifest.json ]]; then
    everything
  else
    everything scripts/pack-once.sh "$model" "$source"
    source=$CACHE/models/$model
  fi
  scripts/pack-once.sh emo-mini emo-mini
  node scripts/build-manual.mjs "$TARGET/release/emochat" "$CACHE/manual"
  local folders=(--model "$source" --emo-mini "$CACHE/models/emo-mini" --manual "$CACHE/manual")
  if $with_large; then
    scripts/pack-once.sh smollm2-1.7b smollm2-1.7b
    folders+=(--large-model "$CACHE/models/smollm2-1.7b")
  fi
  node scripts/build-site.mjs "${folders[@]}" --out site
}

command=${1:-}
shift || true
# The large model is 3.4 GB to download and 1.1 GB to host, so the app has it only if asked.
with_large=false
if [[ ${1:-} == --large ]]; then
  with_large=true
  shift
fi
case $command in
  '') everything ;;
  package) package ;;
  site) site "$@" ;;
  demo)
    site
    exec node scripts/serve.mjs site "$@"
    ;;
  release)
    everything
    rm -f release/*.tgz
    node scripts/build-release.mjs
    ;;
  check-preset)
    everything
    exec node scripts/check-preset.mjs "$@"
    ;;
  test)
    # These mostly wait for downloads, so they run beside the build.
    (install_test_tools && scripts/test-sources.sh) &
    downloads=$!
    package
    wait "$downloads"
    scripts/test.sh "$@"
    ;;
  bench)
    install_browser
    everything
    scripts/test-models.sh
    scripts/pack-once.sh smollm2-360m smollm2-360m --quant q8_0
    # Fitting heads takes minutes, and only the lines that label need them.
    scripts/pack-once.sh smollm2-360m-fast smollm2-360m --quant fast --no-head
    scripts/pack-once.sh granite-4.0-350m-fast granite-4.0-350m --quant fast
    # With SmolLM2's tokenizer, so that every engine gets the same tokens.
    scripts/generate-once.sh qwen-size-bench qwen-size smollm2-135m
    exec bench/run.sh "$@"
    ;;
  score-chat)
    install_rust_parts
    cargo build --locked --release
    scripts/pack-once.sh smollm2-1.7b smollm2-1.7b
    scripts/pack-once.sh granite-4.0-350m-fast granite-4.0-350m --quant fast
    exec node bench/chat/main.mjs "$@"
    ;;
  soak)
    install_browser
    everything
    scripts/test-models.sh
    exec node tests/soak/soak.mjs "$@"
    ;;
  *)
    echo "Usage: ./build.sh [package | demo [--large] [--port N] | site [--large] [MODEL] | release | check-preset [PRESET...] | test | bench | score-chat DATA_FOLDER | soak]" >&2
    exit 2
    ;;
esac
