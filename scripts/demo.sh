#!/bin/sh
# Train a head on the guide's tickets, serve it with Laya as its fallback, and price that cascade.
# Usage: demo.sh BINARY STANDIN_FOLDER
set -eu
gavel=$1 standin=$2 model=laya tickets=docs/tickets server=

if ! "$gavel" pull laya >/dev/null; then
	cat <<'TEXT'

Laya could not be downloaded, for the reason above. This demo runs the STAND-IN
instead: ModernBERT-large with a small adapter. It costs as much to run as Laya,
but it is not Laya, and its accuracy says nothing about Laya's.

TEXT
	go run ./scripts/standin "$standin"
	model="stand-in (not Laya)=$standin"
fi

work=$(mktemp -d)
trap '[ -z "$server" ] || kill "$server"; rm -r "$work"' EXIT
trap 'exit 1' HUP INT TERM
step() { printf '\n== %s\n\n' "$1"; }

step 'Train a head on 100 model-written tickets'
"$gavel" train $tickets/tickets.csv --questions $tickets/questions.json --text-column subject,body \
	--accuracy 0.9 --out "$work/head"

step 'Serve it with a fallback, and ask about a clear ticket and an off-topic text'
"$gavel" serve "$work/head" --fallback "$model" --fallback-timeout 60s --addr 127.0.0.1:0 2>"$work/log" &
server=$!
until url=$(grep -os 'Ready: POST [^ ]*' "$work/log"); do
	kill -0 "$server" 2>/dev/null || { server= && cat "$work/log" >&2 && exit 1; }
	sleep 1
done
for text in 'I cannot log in since I changed my password.' 'Who won the 1998 World Cup?'; do
	printf '> %s\n\n' "$text"
	"$gavel" ask "${url#Ready: POST }" "$text"
	echo
done
kill "$server"
wait "$server" || true
server=

step 'Measure both models and their cascade on 40 other tickets'
"$gavel" bench "$work/head" "$model" --workload $tickets/later.csv --questions $tickets/questions.json \
	--text-column subject,body --hourly 0.10 --out "$work/demo.jsonl"
