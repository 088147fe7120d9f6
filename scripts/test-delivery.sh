#!/usr/bin/env bash
# Runs the tests that need real servers. Arguments go to `go test`.
#
# Each test binary gets a network namespace that has only loopback, because Argo
# CD's controller listens on every interface. It gets a PID namespace too, so
# that no server outlives it, however it ends.
set -euo pipefail

if [ "${1:-}" = --isolate ]; then
  shift
  namespaces=(--net --pid --fork --kill-child --mount-proc)
  [ "$(id -u)" = 0 ] || namespaces+=(--map-root-user)
  exec unshare "${namespaces[@]}" sh -ec 'ip link set lo up; "$@"' sh "$@"
fi

cd "$(dirname "$0")/.."
for program in unshare ip; do
  command -v $program >/dev/null || { echo "test-delivery.sh: $program is missing; it needs Linux, with util-linux and iproute2" >&2; exit 1; }
done
scripts/tools.sh terraform providers servers
[ $# -gt 0 ] || set -- -run Delivery ./runner/internal/leaf/deploy/... ./cmd/tfrun
exec go test -tags delivery -count=1 -p 1 -timeout 30m -exec "'$PWD/scripts/test-delivery.sh' --isolate" "$@"
