#!/bin/sh
# Checks a built gavel with the official clients of Jev, Laya, OpenAI and MCP, and with a browser. See README.md.
set -eu

if [ $# -ne 1 ] || [ ! -f "$1" ] || [ ! -x "$1" ]; then
	echo "usage: GAVEL_WORK=CACHE_FOLDER $0 BINARY, where BINARY is a built gavel" >&2
	exit 2
fi
for program in python3 node npm go chromium curl; do
	if ! command -v "$program" >/dev/null; then
		echo "$program is not on PATH; install it and run again" >&2
		exit 2
	fi
done

here=$(cd "$(dirname "$0")" && pwd)
work=${GAVEL_WORK:-${XDG_CACHE_HOME:-$HOME/.cache}/gavel}/clients
mkdir -p "$work"
work=$(cd "$work" && pwd)

# Each list is copied once its install has succeeded, and then marks it as done.
if ! cmp -s "$here/requirements.txt" "$work/venv/installed" || [ ! -x "$work/venv/bin/python" ]; then
	python3 -m venv --clear "$work/venv"
	"$work/venv/bin/pip" install --quiet --disable-pip-version-check --no-deps -r "$here/requirements.txt"
	cp "$here/requirements.txt" "$work/venv/installed"
fi
if ! cmp -s "$here/package-lock.json" "$work/node_modules/.installed"; then
	cp "$here/package.json" "$here/package-lock.json" "$work"
	(cd "$work" && npm ci --ignore-scripts --no-audit --no-fund --loglevel error)
	cp "$here/package-lock.json" "$work/node_modules/.installed"
fi
# Node looks for packages beside the script.
cp "$here/javascript_sdks.js" "$work"

exec "$work/venv/bin/python" -B "$here/check_all.py" "$1" "$work/javascript_sdks.js"
