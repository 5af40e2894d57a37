#!/usr/bin/env bash
# Runs an example twice on a new cache. Each run must succeed, and the second must compile nothing.
set -euo pipefail

HOTSTART_DIR=$(mktemp -d)
export HOTSTART_DIR
trap 'rm -rf "$HOTSTART_DIR"' EXIT

"$@" | tee /dev/stderr | grep -E '\b[1-9][0-9]* compiles' >/dev/null
"$@" | tee /dev/stderr | grep -E '\b0 compiles' >/dev/null
