#!/bin/sh
# Records what a release leaves of a labelling whose fourth row is too long, and what it
# writes once that row is corrected. Usage, from this folder: record.sh RELEASED-BINARY
set -eu
here=$PWD
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cp -r ../../../../model/laya/tiny/laya-english "$work/model"
cp questions.json "$work"
cd "$work"
label() { "$1" label model rows.csv --questions questions.json --precision fp32 --out out.csv; }

sed "s/Short/$(yes word | head -n 9000 | tr '\n' ' ')/" "$here/rows.csv" >rows.csv
label "$1" && exit 1
LC_ALL=C sed "1s,$(pwd -P),FOLDER," out.csv.progress >"$here/out.csv.progress"
cp "$here/rows.csv" .
label "$1"
cp out.csv "$here"
