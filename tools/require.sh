#!/usr/bin/env bash
# Takes PROGRAM:PACKAGE pairs, and names the Debian packages of the programs that are missing.
set -euo pipefail
missing=()
for pair in "$@"; do
  command -v "${pair%:*}" > /dev/null || missing+=("${pair#*:}")
done
if [ ${#missing[@]} -gt 0 ]; then
  echo "This needs ${missing[*]}: on Debian, sudo apt-get install ${missing[*]}" >&2
  exit 1
fi
