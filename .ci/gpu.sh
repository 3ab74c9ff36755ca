#!/usr/bin/env bash
# The embedded PTX must be what NVRTC 12.0 makes of today's kernel sources.
set -euo pipefail
# shellcheck source=.ci/gpu-install.sh
. .ci/gpu-install.sh

fresh=$(mktemp -d)
trap 'rm -rf "$fresh"' EXIT
go run ./gpu/internal/kernels/generate "$fresh"
if ! diff --recursive --brief --exclude=.gitattributes "$fresh" gpu/internal/kernels/ptx; then
  echo "the embedded PTX is stale: source .ci/gpu-install.sh, then run go generate ./gpu/..." >&2
  exit 1
fi
