#!/usr/bin/env bash
# Fails if a program written against the released Go API might no longer compile.
#
#   scripts/check-api.sh            compare the working tree with the baseline
#   scripts/check-api.sh baseline   write the baseline again, from the commit below
#
# The baseline is committed, so that the check needs no history.
set -euo pipefail
cd "$(dirname "$0")/.."

RELEASE=ab8394f
PACKAGES=(policy runner runner/runnertest runner/runnertest/servers templates)
baseline=scripts/api/testdata

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

if [ "${1:-}" = baseline ]; then
  git archive "$RELEASE" | tar -x -C "$work"
  go run ./scripts/api "$work" "$baseline" "${PACKAGES[@]}"
  exit
fi

go run ./scripts/api . "$work" "${PACKAGES[@]}"
status=0
for package in "${PACKAGES[@]}"; do
  # apidiff exits with 0 whatever it finds.
  changes=$(.tools/bin/apidiff -incompatible "./$baseline/$package" "file=$work/$package/api.go")
  if [ -n "$changes" ]; then
    printf '%s is incompatible with its release at %s:\n%s\n' "$package" "$RELEASE" "$changes" >&2
    status=1
  fi
done
exit $status
