#!/usr/bin/env bash
# Puts promtool, which checks the server's metrics in the tests, into .cache/tools/bin.
# It is taken out of Debian's package, because installing that would also start a Prometheus server.
set -euo pipefail
cd "$(dirname "$0")/.."

tools="$PWD/.cache/tools/bin"
if PATH="$tools:$PATH" promtool --version &>/dev/null; then exit 0; fi

if ! command -v apt-get >/dev/null; then
  echo "The server's tests need promtool on PATH. It comes with Prometheus: https://prometheus.io/download/" >&2
  exit 1
fi
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
# Newer releases have a package for promtool alone.
apt-get download -qq promtool 2>/dev/null || apt-get download -qq prometheus
dpkg-deb --extract ./*.deb .
install -D usr/bin/promtool "$tools/promtool"
