#!/bin/sh
# Write the tiny checkpoints and their recordings again, into DIR or the families' own folders.
set -eu

here=$(dirname "$0")
# One thread keeps the order of sums, and so the last digits, the same from run to run.
export OMP_NUM_THREADS=1 HF_HUB_OFFLINE=1

# Three oracles need a later transformers than Kev's, so their packages lie apart, on top of the others.
later=${GAVEL_WORK:-${XDG_CACHE_HOME:-$HOME/.cache}/gavel}/families-site
[ -d "$later" ] || python3 -m pip install --quiet --no-deps --target "$later" -r "$here/requirements.txt"

for folder in "$here"/../../model/*/tiny/*-*; do
	name=$(basename "$folder")
	family=${name%%-*}
	[ "$family" != head ] || continue # record_head.py writes that one.
	case $family in
	pplx | mapika | clef) export PYTHONPATH="$later" ;;
	*) unset PYTHONPATH ;;
	esac
	out=${1:-$here/../../model/$family/tiny}
	python3 "$here/seed_$family.py" "$name" "$out/$name"
	python3 "$here/record_$family.py" "$out/$name" "$out/$name/expected.jsonl.gz" --tiny
done
