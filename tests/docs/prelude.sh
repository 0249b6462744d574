# Comes before each sh snippet. It keeps every server and request on a free loopback port of the test's own.
set -euo pipefail

# `emochat serve` returns once it listens, as if the reader had gone on in a second terminal.
emochat() {
  [[ $1 == serve ]] || { command emochat "$@"; return; }
  local flags=() output line
  while (($# > 0)); do
    case $1 in
      --port | -p | --host) shift ;;
      *) flags+=("$1") ;;
    esac
    shift
  done
  exec {output}< <(exec emochat "${flags[@]}" --port 0)
  read -r line <&"$output"
  server=${line##*http://}
}

# tests/install/release.test.mjs runs the real one.
npx() { "$@"; }

curl() {
  [[ -n ${server:-} ]] || emochat serve
  command curl --silent --show-error --fail-with-body --connect-to "::$server" "$@"
}
