#!/usr/bin/env bash
# Write an archive for each target, and SHA256SUMS for all that the folder holds.
# Usage: dist.sh OUT_FOLDER
#   TARGETS  by default "linux/amd64 linux/arm64 darwin/arm64"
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

for target in ${TARGETS:-linux/amd64 linux/arm64 darwin/arm64}; do
	devices=$("$(dirname "$0")/stage.sh" "$target" "$scratch/stage")
	name=gavel-$VERSION-${target/\//-}-${devices// /-}
	mv "$scratch/stage" "$scratch/$name"
	tar -czf "$scratch/archive" "${plain[@]}" -C "$scratch" "$name"
	mv "$scratch/archive" "$out/$name.tar.gz"
	echo "$out/$name.tar.gz"
done

cd "$out"
if command -v sha256sum >/dev/null; then
	sha256sum gavel-*.tar.gz >SHA256SUMS
else
	shasum -a 256 gavel-*.tar.gz >SHA256SUMS
fi
