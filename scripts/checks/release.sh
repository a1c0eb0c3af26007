#!/usr/bin/env bash
# Check that gavel works away from its source. The working tree is committed to
# a scratch repository and cloned; the clone makes an archive and an installation
# and is deleted; each binary then serves a model and runs a benchmark.
# Usage: release.sh [MODEL_FOLDER [SERVE_FLAG...]]
#   QUESTIONS  the size of the benchmark; 10 by default
set -euo pipefail
# shellcheck source=scripts/checks/harness.sh
source "$(dirname "$0")/harness.sh"
need "install it" git make go curl
model=$(cd "${1:-$tiny_model}" && pwd)
questions=${QUESTIONS:-10}
version=v0.0.0-check
cd "$scratch"

unset VERSION DESTDIR MAKEFLAGS "${!GIT_@}"
in_origin() { git --git-dir origin.git --work-tree "$repository" "$@"; }
git init --quiet --bare origin.git
in_origin add --all
commit=$(in_origin -c user.name=check -c user.email=check@localhost commit-tree --no-gpg-sign -m Snapshot "$(in_origin write-tree)")
in_origin update-ref HEAD "$commit"
in_origin update-ref "refs/tags/$version" "$commit"
git clone --quiet "file://$scratch/origin.git" checkout

# Without -trimpath, the build shares Go's cache with `go test`.
export BUILD_FLAGS=${BUILD_FLAGS-}
make --silent -C checkout dist TARGETS="$(go env GOHOSTOS)/$(go env GOHOSTARCH)"
make --silent -C checkout install PREFIX="$scratch/installed here"
mv checkout/dist .
rm -rf checkout origin.git

(cd dist && if command -v sha256sum >/dev/null; then sha256sum -c SHA256SUMS; else shasum -a 256 -c SHA256SUMS; fi)
mkdir unpacked
tar -xzf dist/gavel-*.tar.gz -C unpacked --strip-components 1

# holds FILE TEXT
holds() { grep -qF "$2" "$1" || fail "$1 lacks \"$2\""; }

for prefix in unpacked "installed here"; do
	gavel=$scratch/$prefix/bin/gavel
	holds "$prefix/share/bash-completion/completions/gavel" "__start_gavel"
	holds "$prefix/share/zsh/site-functions/_gavel" "#compdef gavel"
	holds "$prefix/share/fish/vendor_completions.d/gavel.fish" "complete -c gavel"
	holds "$prefix/share/doc/gavel/BUILD.txt" "devices   cpu"
	holds "$prefix/share/doc/gavel/LICENSE" "Apache License"
	holds "$prefix/share/doc/gavel/DATA-LICENSES.md" "CC BY-SA 4.0"
	go version -m "$gavel" | awk '$1 == "dep" { print $2, $3 }' >modules
	holds modules github.com/gomlx/compute
	while read -r module; do holds "$prefix/share/doc/gavel/THIRD-PARTY-LICENSES.txt" "= $module: "; done <modules

	"${isolated[@]}" "$gavel" doctor --device cpu >doctor.log 2>&1 || fail "$prefix: gavel doctor"
	holds doctor.log "gavel $version,"
	holds doctor.log "with cgo"

	start_gavel server "$gavel" serve "$model" --addr 127.0.0.1:0 "${@:2}"
	[[ $(status_of "$url/") == 200 ]] || fail "$prefix: the playground is not served"
	"${isolated[@]}" "$gavel" bench "$url" --limit "$questions" --out "$prefix.jsonl" >bench.log 2>&1 || fail "$prefix: gavel bench"
	valid=$(figure "$gavel" "$prefix.jsonl" valid)
	[[ $valid == "$questions" ]] || fail "$prefix: $valid of $questions questions were answered"
	stop_gavel "$pid"
	echo "ok: $prefix: $(grep Serving server.log) $valid of $questions questions were answered."
done
