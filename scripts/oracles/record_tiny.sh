#!/bin/sh
# Write the tiny checkpoints and their recordings again, into DIR or the families' own folders.
set -eu

here=$(dirname "$0")
# One thread keeps the order of sums, and so the last digits, the same from run to run.
export OMP_NUM_THREADS=1 HF_HUB_OFFLINE=1

for folder in "$here"/../../model/*/tiny/*-*; do
	name=$(basename "$folder")
	family=${name%%-*}
	[ "$family" != head ] || continue # record_head.py writes that one.
	out=${1:-$here/../../model/$family/tiny}
	python3 "$here/seed_$family.py" "$name" "$out/$name"
	python3 "$here/record_$family.py" "$out/$name" "$out/$name/expected.jsonl.gz" --tiny
done
