#!/usr/bin/env bash
# fuzz.sh [SECONDS [READER...]] runs libFuzzer on each reader in tests/tools/fuzz, one on each core, and prints
# a line for each. Logs go to .cache/fuzz/logs, and finds to .cache/fuzz/artifacts.
set -euo pipefail
source "$(dirname "$0")/env.sh"
seconds=${1:-60}
shift || true
command -v cargo-fuzz >/dev/null || CARGO_PROFILE_RELEASE_OPT_LEVEL=0 cargo install --locked cargo-fuzz --root "$CACHE/tools"

# Made here, as a second package with a binary in the repository would confuse `cargo install --git`.
crate=$CACHE/fuzz
mkdir -p "$crate"/{artifacts,logs}
cp Cargo.lock "$crate"
cat >"$crate/Cargo.toml" <<END
workspace = {}
package = { name = "readers", edition = "2024", metadata.cargo-fuzz = true }
dependencies = { emochat-tools.path = "$PWD/tests/tools", libfuzzer-sys = "0.4.10" }
bin = [{ name = "readers", path = "main.rs" }]
[profile.release.package]
"*".opt-level = 0
END
# Only what the readers spend their time in is worth the time to optimise it.
printf '%s.opt-level = 2\n' emochat-{core,encoder,engine,grammar,kernel,risk,search,table} \
  derivre libm llguidance minijinja regex-syntax serde_json toktrie >>"$crate/Cargo.toml"
cat >"$crate/main.rs" <<'END'
#![no_main]
use emochat_tools::fuzz::{READERS, Reader};
use std::sync::LazyLock;

/// If none is named, this lists them all and ends.
static READER: LazyLock<&Reader> = LazyLock::new(|| {
    let Ok(name) = std::env::var("READER") else {
        READERS.iter().for_each(|reader| println!("{}", reader.name));
        std::process::exit(0)
    };
    READERS.iter().find(|reader| reader.name == name).expect("no reader has that name")
});

fn write_seeds() {
    let corpus = format!("{}/corpus/{}", env!("CARGO_MANIFEST_DIR"), READER.name);
    std::fs::create_dir_all(&corpus).unwrap();
    for (number, seed) in (READER.seeds)().iter().enumerate() {
        std::fs::write(format!("{corpus}/seed-{number}"), seed).unwrap();
    }
}

libfuzzer_sys::fuzz_target!(init: write_seeds(), |bytes: &[u8]| {
    (READER.feed)(bytes);
});
END

cargo fuzz build --fuzz-dir "$crate" --target-dir "$crate/target" --sanitizer none --codegen-units 16 readers
fuzzer=$crate/target/$(rustc --print host-tuple)/release/readers
(($# > 0)) || set -- $(env -u READER "$fuzzer")

fuzz() {
  local log=$crate/logs/$1.log outcome="no find"
  READER=$1 "$fuzzer" "$crate/corpus/$1" -artifact_prefix="$crate/artifacts/$1-" -max_total_time="$seconds" \
    -timeout=10 -rss_limit_mb=1024 -print_final_stats=1 -print_funcs=0 >"$log" 2>&1 || outcome="FAILED, see $log"
  awk -v reader="$1" -v outcome="$outcome" '
    / cov: / { for (i = 1; i < NF; i++) if ($i == "cov:") edges = $(i + 1) }
    /^stat::number_of_executed_units/ { inputs = $2 }
    END { printf "%-19s %9d inputs %6d edges  %s\n", reader, inputs, edges, outcome }' "$log"
  [[ $outcome == "no find" ]]
}
export -f fuzz
export crate fuzzer seconds
printf '%s\n' "$@" | xargs -P "$(getconf _NPROCESSORS_ONLN)" -n 1 bash -c 'fuzz "$1"' fuzz
