#!/bin/sh
# Serve Laya on loopback and route 50 questions through it over HTTP.
# Usage: demo.sh BINARY STANDIN_FOLDER
set -eu
gavel=$1 standin=$2 model=laya

if ! "$gavel" pull laya >/dev/null; then
	cat <<'TEXT'

Laya could not be downloaded, for the reason above. This demo runs the STAND-IN
instead: ModernBERT-large with a small adapter. It costs as much to run as Laya,
but it is not Laya, and its accuracy says nothing about Laya's.

TEXT
	go run ./scripts/standin "$standin"
	model="stand-in (not Laya)=$standin"
fi

results=$(mktemp -d)
trap 'rm -r "$results"' EXIT
"$gavel" bench "$model" --workload routing --limit 50 --hourly 0.10 --out "$results/demo.jsonl"
