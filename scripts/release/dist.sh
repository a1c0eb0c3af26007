#!/usr/bin/env bash
# Write an archive for each target, and SHA256SUMS for all that the folder holds.
# Usage: dist.sh OUT_FOLDER
#   TARGETS  by default "linux/amd64 linux/arm64 darwin/arm64 windows/amd64"
#   VERSION  by default "devel"
set -euo pipefail
export VERSION=${VERSION:-devel}
if [[ $VERSION == *[^A-Za-z0-9.+_-]* ]]; then
	echo "the version \"$VERSION\" cannot be part of a file's name; set VERSION to one like v1.2.3" >&2
	exit 1
fi
out=${1:?usage: dist.sh OUT_FOLDER}
mkdir -p "$out"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

if [[ $(tar --version) == *GNU* ]]; then
	plain=(--owner=0 --group=0 --numeric-owner --sort=name)
else
	plain=(--uid 0 --gid 0 --no-xattrs --no-mac-metadata)
fi

for target in ${TARGETS:-linux/amd64 linux/arm64 darwin/arm64 windows/amd64}; do
	devices=$("$(dirname "$0")/stage.sh" "$target" "$scratch/stage")
	name=gavel-$VERSION-${target/\//-}-${devices// /-}
	mkdir "$scratch/top"
	mv "$scratch/stage" "$scratch/top/$name"
	if [[ $target == windows/* ]]; then
		archive=$name.zip
		env -u GOOS -u GOARCH go run -C "$(dirname "$0")" ./zip "$scratch/top" >"$scratch/archive"
	else
		archive=$name.tar.gz
		tar -czf "$scratch/archive" "${plain[@]}" -C "$scratch/top" "$name"
	fi
	rm -rf "$scratch/top"
	mv "$scratch/archive" "$out/$archive"
	echo "$out/$archive"
done

cd "$out"
shopt -s nullglob
if command -v sha256sum >/dev/null; then
	sha256sum gavel-*.{tar.gz,zip} >SHA256SUMS
else
	shasum -a 256 gavel-*.{tar.gz,zip} >SHA256SUMS
fi
