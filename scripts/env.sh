# Sourced by the build scripts: moves to the project's root and says where things are kept.
cd "$(dirname "${BASH_SOURCE[0]}")/.."
CACHE=${EMOCHAT_CACHE:-$PWD/.cache}
TARGET=${CARGO_TARGET_DIR:-$PWD/target}
PATH=$CACHE/tools/bin:$PATH
