#!/bin/sh
# Builds the first program of docs/library.md in a module outside the tree, and
# runs it on a tiny checkpoint of each family.
set -eu

root=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM
export GOWORK=off
GOTOOLCHAIN=$(cd "$root" && go env GOVERSION | sed 's/[ -].*//')
export GOTOOLCHAIN

cd "$work"
awk '/^```go$/ { inside = 1; next } inside && /^```$/ { exit } inside' "$root/docs/library.md" >main.go
go mod init example.com/decide
go mod edit -require gavel@v0.0.0 -replace "gavel=$root"
cp "$root/go.sum" .
go build -mod=mod -o decide .

for checkpoint in laya-english kev-qwen35; do
	answer=$(./decide "$root/model/${checkpoint%%-*}/tiny/$checkpoint")
	echo "$checkpoint: $answer"
	if ! echo "$answer" | grep -Eqx '(billing|support) \[[0-9.e-]+ [0-9.e-]+\]'; then
		echo "$0: that is not a label and two probabilities" >&2
		exit 1
	fi
done
