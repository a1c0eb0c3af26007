#!/usr/bin/env bash
# Stop and start each of two replicas behind nginx, under load, and fail if a
# request is lost. The load is `gavel bench`, which never retries.
# Usage: nginx.sh BINARY [NGINX_CONFIG]
set -euo pipefail
# shellcheck source=scripts/checks/harness.sh
source "$(dirname "$0")/harness.sh"
gavel=$(realpath "${1:?usage: nginx.sh BINARY [NGINX_CONFIG]}")
config=$(realpath "${2:-$repository/scripts/deploy/nginx.conf}")
PATH=$PATH:/usr/sbin
need "install it" nginx curl python3
cd "$scratch"

read -r front first second < <(free_ports 3)
sed "s/:8008;/:$front;/; s/:8009 /:$first /; s/:8010 /:$second /" "$config" >site.conf
cat >nginx.conf <<TEXT
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
    log_format tries '\$status \$upstream_addr';
    access_log requests tries;
    $(printf '%s_temp_path .; ' client_body proxy fastcgi uwsgi scgi)
    include site.conf;
}
TEXT

declare -A replicas
start_replica() {
	start_gavel "replica-$1" "$gavel" serve "$tiny_model" --addr "127.0.0.1:$1" --device cpu --precision fp32
	replicas[$1]=$pid
}
start_replica "$first"
start_replica "$second"
start nginx "$(command -v nginx)" -p "$scratch" -c nginx.conf -e nginx.log
await "$pid" "nginx was listening" test -s nginx.pid

start bench "$gavel" bench "http://127.0.0.1:$front" --workload short --limit 1000 --repeat 100 --concurrency 16 --out load.jsonl
load=$pid

answered_by() { grep -c "^200 .*:$1\$" requests || true; }
has_answered() { (($(answered_by "$1") >= $2)); }
let_answer() { await "$load" "port $1 had answered 300 more requests" has_answered "$1" $(($(answered_by "$1") + 300)); }

# restart PORT OTHER_PORT
restart() {
	stop_gavel "${replicas[$1]}"
	let_answer "$2"
	start_replica "$1"
	let_answer "$1"
}
let_answer "$first"
restart "$first" "$second"
restart "$second" "$first"
kill "$load"
wait "$load" || true

attempts=$(figure "$gavel" load.jsonl attempts) valid=$(figure "$gavel" load.jsonl valid)
((attempts >= 1000 && valid == attempts)) || fail "$valid of $attempts requests were answered"
echo "ok: $valid of $attempts requests were answered; nginx took $(grep -c '^200 .*,' requests) of them to the other replica."
