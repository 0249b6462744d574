#!/usr/bin/env bash
# train/run.sh chat DATA_FOLDER | emo DATA_FOLDER [FILE...] | aspects DATA_FOLDER | risk DATA_FOLDER | search DATA_FOLDER | compare | lint
set -euo pipefail
source "$(dirname "$0")/../scripts/env.sh"
adapter=$PWD/data/adapters/granite-4.0-350m/chat
export PYTHONPATH=$PWD/train PYTHONDONTWRITEBYTECODE=1

# use_python NAME REQUIREMENTS makes an environment, unless TRAIN_PYTHON names one that has them.
use_python() {
  python=${TRAIN_PYTHON:-$CACHE/tools/$1/bin/python}
  [[ -z ${TRAIN_PYTHON:-} ]] || return 0
  [[ -x $python ]] || python3 -m venv "$CACHE/tools/$1"
  "$python" -m pip install --quiet --requirement "train/$2"
}

case ${1:-} in
  chat)
    use_python train requirements.txt
    "$python" -m chat "$2" --start "$adapter" --out "$adapter"
    ;;
  emo)
    use_python train requirements.txt
    cargo build --locked --release --bins --example states
    scripts/pack-once.sh granite-4.0-350m granite-4.0-350m --quant q8_0
    scripts/pack-once.sh emo-small emo-small
    "$python" -m emo "${@:2}" --granite "$CACHE/models/granite-4.0-350m" --small "$CACHE/models/emo-small" \
      --reader "$TARGET/release/examples/states" --states "$CACHE/granite-states.pt" \
      --phrases "$CACHE/film-phrases.json" --out data/adapters
    ;;
  aspects)
    use_python train requirements.txt
    "$python" -m aspects "$2" data/adapters/emo-mini
    ;;
  risk)
    use_python train requirements.txt
    cargo build --locked --release --bins --example states
    scripts/pack-once.sh granite-4.0-350m granite-4.0-350m --quant q8_0
    scripts/pack-once.sh granite-4.0-350m-fast granite-4.0-350m --quant fast
    "$python" -m risk "$2" --granite "$CACHE/models/granite-4.0-350m" --fast "$CACHE/models/granite-4.0-350m-fast" \
      --reader "$TARGET/release/examples/states" --states "$CACHE/granite-risk-states.pt" --out data/adapters/risk.bin
    ;;
  search)
    use_python train requirements.txt
    cargo build --locked --release --bins --example search-candidates
    node bench/search/lessons.mjs "$2" | "$python" -m search.reranker "$2" data/adapters
    cargo build --locked --release --bins --example search-candidates
    rm -rf "$CACHE/bench/search"
    node bench/search/signals.mjs "$2" | "$python" -m search.weights data/search.json
    ;;
  compare)
    use_python train requirements.txt
    cargo build --locked --release --bins --example logits
    scripts/pack-once.sh granite-4.0-350m granite-4.0-350m --quant q8_0
    "$python" -m compare_logits --logits "$TARGET/release/examples/logits" \
      --packed "$CACHE/models/granite-4.0-350m" --adapter "$adapter"
    ;;
  lint)
    use_python lint requirements-lint.txt
    cd train
    "$python" -m ruff format --no-cache --check .
    "$python" -m ruff check --no-cache .
    "$python" -m mypy --cache-dir=/dev/null .
    ;;
  *)
    echo "Usage: train/run.sh chat DATA_FOLDER | emo DATA_FOLDER [FILE...] | aspects DATA_FOLDER | risk DATA_FOLDER | search DATA_FOLDER | compare | lint" >&2
    exit 2
    ;;
esac
