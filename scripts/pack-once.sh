#!/usr/bin/env bash
# pack-once.sh NAME SOURCE [FLAG...] packs into the cache, unless that has been done with the
# code and data that decide what this model holds.
set -euo pipefail
source "$(dirname "$0")/env.sh"
out=$CACHE/models/$1
shift

inputs=(src/{encoder,kernel,pack} src/core/parts.rs src/engine/{model,text,preset.rs})
[[ " $* " == *" --quant q"* ]] || inputs+=(data/calibration.txt)
trained=data/adapters/$1
[[ ! -d $trained ]] || inputs+=("$trained" data/adapters/ngrams.bin)
if [[ " $* " != *" --no-head "* ]]; then
  inputs+=(src/engine/{inference,task/emo,queue/internal.rs} data/prompt-examples.tsv)
  [[ -d $trained ]] || inputs+=(data/*.tsv data/probe-frame.json)
fi
stamp=$({ echo "$@"; find "${inputs[@]}" -type f ! -name '*tests.rs' | sort | xargs cat; } | cksum)

[[ -f $out/manifest.json && -f $out.stamp && $(<"$out.stamp") == "$stamp" ]] && exit
"${EMOCHAT_PACKER:-$TARGET/release/emochat}" pack "$@" --out "$out"
echo "$stamp" >"$out.stamp"
