#!/usr/bin/env bash
# Builds each program of docs/go-api.md in a module outside this one, and runs it.
set -euo pipefail
root=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

awk '/^```go$/ { dir = "program" ++n; system("mkdir " dir); next } /^```$/ { dir = "" } dir { print > (dir "/main.go") }' "$root/docs/go-api.md"
go mod init example.com/outside
go mod edit -require github.com/tensortop/tensortop@v0.0.0 -replace "github.com/tensortop/tensortop=$root"
cp "$root/go.sum" .
go build -mod=mod -o bin/ ./...

expect() {
	local output
	output=$("bin/$1" 2>&1) || true
	echo "$output"
	grep -q "$2" <<<"$output"
}
expect program1 'one call: .* \[512x512\], 2 MB'
expect program2 '^faster$'
expect program3 'matmul:256x256x256:bf16'
expect program4 'run it on the [CG]PU'
expect program5 'needs a terminal'
