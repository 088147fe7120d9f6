#!/usr/bin/env bash
# Checks the two ways to get tfrun: a goreleaser snapshot of the working tree,
# and an install of the last commit from a git URL. Each binary must run the
# demo outside the checkout. Nothing is published; the snapshot stays in dist/.
#
# It needs goreleaser 2.6 or later, go, git, make, file and terraform on PATH.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)

fail() { echo "check-release.sh: $*" >&2; exit 1; }
say() { printf '\n### %s\n' "$*"; }

for tool in goreleaser go git make file terraform; do
  command -v "$tool" >/dev/null || fail "$tool is not on PATH"
done

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export CHECKPOINT_DISABLE=1 TFRUN_CACHE_DIR=$scratch/cache

# check_size BINARY: fails above 65 MB.
check_size() {
  local bytes
  bytes=$(($(wc -c <"$1")))
  [ "$bytes" -le 65000000 ] || fail "$1 has $bytes bytes, which is more than 65 MB"
  echo "$bytes bytes"
}

# demo FOLDER: runs FOLDER/tfrun on FOLDER/examples/quickstart.
demo() {
  # Without this, a tfrun later on PATH could pass in its place.
  [ -x "$1/tfrun" ] || fail "there is no tfrun in $1"
  mkdir "$1/scripts"
  cp "$root/scripts/demo.sh" "$1/scripts/"
  if ! (cd "$1" && PATH="$1:$PATH" scripts/demo.sh) >"$scratch/log" 2>&1; then
    cat "$scratch/log" >&2
    fail "the demo failed with $1/tfrun"
  fi
  echo "$("$1/tfrun" version) ran the demo"
}

say "Build a snapshot"
cd "$root"
goreleaser release --snapshot --clean --parallelism 1

say "Check the archives"
sums=$(cd dist && echo tfrun_*_SHA256SUMS)
release=${sums%_SHA256SUMS}
sha256="shasum -a 256"
command -v sha256sum >/dev/null && sha256=sha256sum
(cd dist && $sha256 -c "$sums")

# macOS has no static executables: each one loads the system's own libraries.
while read -r platform expected; do
  mkdir "$scratch/$platform"
  tar -xzf "dist/${release}_$platform.tar.gz" -C "$scratch/$platform"
  kind=$(file -b "$scratch/$platform/tfrun")
  [[ $kind =~ $expected ]] || fail "the $platform binary should match '$expected', but is: $kind"
  settings=$(go version -m "$scratch/$platform/tfrun")
  [[ $settings == *CGO_ENABLED=0* ]] || fail "the $platform binary was built with cgo"
  echo "$platform: ${BASH_REMATCH[0]}"
  check_size "$scratch/$platform/tfrun"
done <<'PLATFORMS'
linux_amd64 ELF.*x86-64.*statically linked
linux_arm64 ELF.*aarch64.*statically linked
darwin_amd64 Mach-O.*x86_64
darwin_arm64 Mach-O.*arm64
PLATFORMS

say "Run the snapshot"
cd "$scratch"
native=$scratch/$(go env GOHOSTOS)_$(go env GOHOSTARCH)
output=$("$native/tfrun" version)
[[ $output == "tfrun v${release#tfrun_} "* ]] || fail "the binary in $release calls itself '$output'"
demo "$native"

say "Install from a git URL"
git -c advice.detachedHead=false clone --quiet "file://$root" clone
(cd clone && GOBIN=$scratch/installed make install)
check_size installed/tfrun
mkdir installed/examples
mv clone/examples/quickstart installed/examples/
rm -rf clone # the binary must not need its source
demo "$scratch/installed"
