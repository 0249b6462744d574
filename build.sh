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

# package_beside COMMAND... Each of the two has stretches on one core or waiting for downloads, which the other fills.
package_beside() {
  install_rust_parts
  export CARGO_TERM_PROGRESS_WHEN=never
  # A pipeline, because Ctrl-C does not reach a background job.
  "$@" >&2 | package
}

everything() { package_beside cargo build --locked --release; }

# site_models SOURCE FOLDER builds $EMOCHAT_PACKER, and packs with it.
site_models() {
  if [[ $EMOCHAT_PACKER == "$TARGET/release/emochat" ]]; then
    cargo build --locked --release
  else
    RUSTC_BOOTSTRAP=1 cargo build --locked --config scripts/packer.toml -Zprofile-hint-mostly-unused --profile packer
  fi
  scripts/pack-once.sh emo-mini emo-mini
  [[ $1 == "$2" ]] || scripts/pack-once.sh "$(basename "$2")" "$1" ${quant:+--quant "$quant"}
  ! $with_large || scripts/pack-once.sh smollm2-1.7b smollm2-1.7b
}

# site [MODEL]: a preset, or anything else that `emochat pack` takes. The site has emo-mini beside it.
site() {
  local source=${1:-granite-4.0-350m} model
  model=$CACHE/models/site-$(basename "$source")${quant:+-$quant}
  [[ ! -f $source/manifest.json ]] || model=$source
  # The release build takes minutes longer to compile, so it is used only if it has been built before.
  export EMOCHAT_PACKER=$TARGET/release/emochat
  [[ -x $EMOCHAT_PACKER ]] || EMOCHAT_PACKER=$TARGET/packer/emochat
  package_beside site_models "$source" "$model"
  node scripts/build-manual.mjs "$EMOCHAT_PACKER" "$CACHE/manual"
  local folders=(--model "$model" --emo-mini "$CACHE/models/emo-mini" --manual "$CACHE/manual")
  ! $with_large || folders+=(--large-model "$CACHE/models/smollm2-1.7b")
  node scripts/build-site.mjs "${folders[@]}" --out site
}

command=${1:-}
shift || true
quant=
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
    # `fast` weights take two minutes to pack. They are a smaller download, which matters little on loopback.
    quant=q8_0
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
    if (($# > 0)); then package; else package_beside cargo build --locked --release --bins --examples; fi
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
    scripts/pack-once.sh smollm2-1.7b smollm2-1.7b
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
