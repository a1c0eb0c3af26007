#!/usr/bin/env bash
# Build gavel for this machine, and install it with its completions and licences.
# Usage: install.sh PREFIX
set -euo pipefail
umask 022
prefix=${1:?usage: install.sh PREFIX}
# Some shells leave the tilde of PREFIX=~/.local as it is.
if [[ $prefix == \~ || $prefix == \~/* ]]; then prefix=$HOME${prefix#\~}; fi

for folder in "$prefix/bin" "$prefix/share"; do
	if ! mkdir -p "$folder" 2>/dev/null || [[ ! -w $folder ]]; then
		echo "cannot write to $folder; choose another place, as in \`make install PREFIX=~/.local\`" >&2
		exit 1
	fi
done
prefix=$(cd "$prefix" && pwd)

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
devices=$("$(dirname "$0")/stage.sh" "$(go env GOHOSTOS)/$(go env GOHOSTARCH)" "$stage")

cd "$stage"
find bin share -type f | while read -r file; do
	mkdir -p "$prefix/${file%/*}"
	# Renaming leaves a server that is running its old binary.
	cp "$file" "$prefix/$file.new"
	mv -f "$prefix/$file.new" "$prefix/$file"
done
echo "Installed $prefix/bin/gavel, with the devices: $devices"
