#!/bin/sh
# Run upstream's laya-serve on a checkpoint folder, on loopback, for side-by-side timing.
set -eu

fail() {
	echo "laya_serve.sh: $1" >&2
	exit 2
}

[ $# -eq 2 ] || fail "usage: laya_serve.sh CHECKPOINT PORT"
[ -f "$1/rl_agent_config.json" ] || fail "$1 has no rl_agent_config.json; name a Laya checkpoint folder"
command -v laya-serve >/dev/null || fail "laya-serve is not on PATH; install scripts/requirements.txt and activate its environment"

# Upstream routes "jev-latest" by the state's language and would load the folder once for each name.
# Only "english" is loaded at start, and it takes text of no clear language too, so English traffic meets one copy.
LAYA_EXTRA_MODELS=$(python3 -c '
import json, os, sys
print(json.dumps(dict.fromkeys(["english", "multilingual", "typed-decisions"], os.path.abspath(sys.argv[1]))))' "$1")
export LAYA_EXTRA_MODELS LAYA_MODELS=english LAYA_DEFAULT_MODEL=english
export LAYA_HOST=127.0.0.1 LAYA_PORT="$2" HF_HUB_OFFLINE=1
exec laya-serve
