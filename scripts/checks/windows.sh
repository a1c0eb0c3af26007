#!/usr/bin/env bash
# Run gavel's Windows build under Wine: the tests of what differs there, and then the program itself.
set -euo pipefail
# shellcheck source=scripts/checks/harness.sh
source "$(dirname "$0")/harness.sh"
# shellcheck source=scripts/checks/wine.sh
source "$(dirname "$0")/wine.sh"
need "install it" go curl
cd "$repository"
export CGO_ENABLED=0 GOOS=windows GOARCH=amd64

go_test() {
	go test -count=1 -timeout 30m -tags wine -ldflags "-checklinkname=0 -s -w" -exec "$(printf "'%s' " "${wine[@]}")" "$@"
}

go_test ./model/parity -run TinyModels/cpu
go_test ./internal/{osfile,download} ./weights/... ./serve/internal/logfile ./target/bulk ./model/head ./train
go_test ./bench/internal/sandbox -run 'Queries|Harmful|TimeIsBounded'
go_test ./internal/machine -run 'Memory|Disk|Cores'
go_test ./cmd/gavel -run 'Serve|SIGHUP|Label|Progress|Train|Teaches|Drift|WindowsPath|PullOutlasts'

go build -o "$scratch/gavel.exe" ./cmd/gavel
cp -R docs/tickets model/head/tiny/head-bert/encoder "$scratch"
cd "$scratch"
gavel() { "${isolated[@]}" "${wine[@]}" gavel.exe "$@" >command.log 2>&1 </dev/null || fail "gavel $1"; }
columns=(--questions 'tickets\questions.json' --text-column 'subject,body')
head=$(windows_path "$scratch/my héad")
train() { gavel train "$1" "${columns[@]}" --encoder '.\encoder' --out "$head"; }

gavel doctor --device cpu
train 'tickets\tickets.csv'
start_gavel server "${wine[@]}" gavel.exe serve "$head" --addr 127.0.0.1:0 --decision-log decisions.jsonl

# Both replace files that are open: the first its own input, and the second the server's model.
gavel label "$url" 'tickets\later.csv' "${columns[@]}" --out 'tickets\later.csv' --force
head -n 1 tickets/later.csv | grep -q _answer || fail "label added no answers"
train 'tickets\tickets.csv'
status=$(status_of --data @tickets/request.json "$url/v1/systemone")
[[ $status == 200 ]] || fail "after its model was trained again, the server answered $status"
# Wine keeps an access list as a mode.
[[ $(stat -c %a decisions.jsonl) == ??0 ]] || fail "others can read the decision log"

# Wine turns SIGINT into Ctrl-C.
kill -INT "$pid"
wait "$pid" || fail "the server ended with status $? on Ctrl-C"
grep -q stopping server.log || fail "the server did not see Ctrl-C"
echo "ok: doctor, train, serve, label and Ctrl-C under $("${wine[@]}" --version)"
