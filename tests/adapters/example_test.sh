#!/usr/bin/env bash
# Runs an example twice on a new cache. Each run must succeed, and the second must compile nothing.
set -euo pipefail

HOTSTART_DIR=$(mktemp -d)
export HOTSTART_DIR
trap 'rm -rf "$HOTSTART_DIR"' EXIT

for compiles in '[1-9][0-9]*' 0; do
  status=0
  said=$("$@") || status=$?
  echo "$said"
  ((status == 0))
  grep -qE "\b$compiles compiles" <<<"$said"
done
