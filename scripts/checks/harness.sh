# shellcheck shell=bash
# Shared by the checks here: a scratch folder, and
# background processes that end with the script.

repository=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# shellcheck disable=SC2034
tiny_model=$repository/model/laya/tiny/laya-english
scratch=$(mktemp -d)
# A caller's settings must not reach the gavel that is being checked.
isolated=(env -i PATH="$PATH" HOME="$scratch" TMPDIR="$scratch")
started=

clean_up() {
	local pid running
	running=" $(jobs -p | xargs) "
	for pid in $started; do
		if [[ $running == *" $pid "* ]] && kill "$pid" 2>/dev/null; then wait "$pid" || true; fi
	done
	rm -rf "$scratch"
}
trap clean_up EXIT

fail() {
	echo "FAILED: $*" >&2
	tail -n 8 "$scratch"/*.log >&2 2>/dev/null
	exit 1
}

# need HINT PROGRAM...
need() {
	local program
	for program in "${@:2}"; do
		command -v "$program" >/dev/null || fail "$program is not on PATH; $1"
	done
}

# start NAME COMMAND... logs to NAME.log and sets $pid. The last started ends first.
start() {
	: >"$scratch/$1.log"
	"${isolated[@]}" "${@:2}" >>"$scratch/$1.log" 2>&1 &
	pid=$!
	started="$pid $started"
}

# await PID WHAT COMMAND... repeats the command until it succeeds, while PID lives.
await() {
	local deadline=$((SECONDS + 180))
	until "${@:3}" >/dev/null 2>&1; do
		kill -0 "$1" 2>/dev/null || fail "a process ended before $2"
		((SECONDS < deadline)) || fail "three minutes passed before $2"
		sleep 0.1
	done
}

# start_gavel NAME COMMAND... waits until the server is ready, and sets $pid and $url.
start_gavel() {
	start "$@"
	await "$pid" "$1 was ready" grep -q 'Ready: POST' "$scratch/$1.log"
	# shellcheck disable=SC2034
	url=$(sed -n 's|.*Ready: POST \(http://[^/]*\).*|\1|p' "$scratch/$1.log")
}

stop_gavel() {
	kill "$1"
	wait "$1" || fail "the server ended with status $? on SIGTERM"
}

# status_of [CURL_OPTION...] URL
status_of() { curl --silent --noproxy '*' --max-time 60 --output /dev/null --write-out '%{http_code}' "$@"; }

# figure GAVEL RESULT_FILE NAME prints a count from a benchmark's report.
figure() { "${isolated[@]}" "$1" report "$2" --format json | sed -n "s/^ *\"$3\": \([0-9]*\),\$/\1/p"; }

# free_ports N
free_ports() {
	python3 -c 'import socket, sys
held = [socket.create_server(("127.0.0.1", 0)) for _ in range(int(sys.argv[1]))]
print(*(s.getsockname()[1] for s in held))' "$1"
}
