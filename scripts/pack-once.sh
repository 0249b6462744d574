#!/usr/bin/env bash
# pack-once.sh NAME SOURCE [FLAG...] packs into the cache, unless that has been done with the
# code and examples that decide what a packed model holds.
set -euo pipefail
source "$(dirname "$0")/env.sh"
out=$CACHE/models/$1
shift
stamp=$({ echo "$@"; find data src/{inference,kernel,model,pack,task/emo,text} -type f | sort | xargs cat; } | cksum)
[[ -f $out/manifest.json && -f $out.stamp && $(<"$out.stamp") == "$stamp" ]] && exit
"$TARGET/release/emochat" pack "$@" --out "$out"
echo "$stamp" >"$out.stamp"
