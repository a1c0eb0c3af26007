#!/usr/bin/env bash
# Check that the archives for Linux and Windows each answer a request away from the checkout, and alike.
# What this machine cannot run by itself runs under qemu-user or Wine.
# Usage: archives.sh [DIST_FOLDER]   without a folder, it builds them
set -euo pipefail
# shellcheck source=scripts/checks/harness.sh
source "$(dirname "$0")/harness.sh"
# shellcheck source=scripts/checks/wine.sh
source "$(dirname "$0")/wine.sh"
need "install it" curl python3
dist=$(realpath "${1:-$scratch/dist}")
(($# > 0)) || TARGETS="linux/amd64 linux/arm64 windows/amd64" "$repository/scripts/release/dist.sh" "$dist"
(cd "$dist" && sha256sum --check --quiet SHA256SUMS) || fail "an archive does not have its checksum"
cp -R "$tiny_model" "$scratch/model"
cd "$scratch"

# ask PLATFORM COMMAND... serves the model, and adds its answer to the file "answers".
ask() {
	local request='{"state":"My card was charged twice.","questions":{"q":{"type":"noul","instructions":"Billing?"}}}'
	start_gavel "$1" "${@:2}" serve model --addr 127.0.0.1:0 --device cpu --precision fp32
	curl --silent --fail --noproxy '*' --max-time 600 --data "$request" "$url/v1/systemone" >reply.log || fail "$1 did not answer"
	python3 -c 'import json, sys; print(json.load(sys.stdin)["answers"]["q"]["noul"])' <reply.log >>answers
	echo "ok: $1 answered $(tail -n 1 answers)"
	kill "$pid"
	wait "$pid" || true
}

for pair in amd64:x86_64 arm64:aarch64; do
	platform=linux-${pair%:*} machine=${pair#*:} emulator=()
	mkdir "$platform"
	tar -xzf "$dist"/gavel-*-"$platform"-*.tar.gz -C "$platform" --strip-components 1
	if [[ $(uname -m) != "$machine" ]]; then
		need "install qemu-user" "qemu-$machine"
		emulator=("qemu-$machine" -L "/usr/$machine-linux-gnu")
	fi
	ask "$platform" "${emulator[@]}" "$platform/bin/gavel"
done

python3 -m zipfile --extract "$dist"/gavel-*-windows-amd64-cpu.zip windows
grep -qF "= golang.org/x/sys " windows/*/share/doc/gavel/THIRD-PARTY-LICENSES.txt || fail "the zip lacks its licences"
ask windows-amd64 "${wine[@]}" windows/*/bin/gavel.exe

awk 'NR == 1 { first = $1 } ($1 - first) ^ 2 > 0.001 ^ 2 { exit 1 }' answers || fail "the answers differ"
