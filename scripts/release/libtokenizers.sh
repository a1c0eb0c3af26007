#!/bin/sh
# Builds OUT_DIR/libtokenizers.a, the Rust half of github.com/daulet/tokenizers,
# which the build tag hftokenizers links with CGO_LDFLAGS=-LOUT_DIR.
set -eu

if [ $# -ne 1 ]; then
	echo "usage: $0 OUT_DIR" >&2
	exit 2
fi
mkdir -p "$1"
out=$(cd "$1" && pwd)
cd "$(dirname "$0")/../.."

module=github.com/daulet/tokenizers
version=$(go list -m -f '{{.Version}}' "$module")
if [ -f "$out/libtokenizers.a" ] && [ "$(cat "$out/version" 2>/dev/null)" = "$version" ]; then
	exit 0
fi
if ! command -v cargo >/dev/null; then
	echo "$0: cargo is not installed; install Rust and run this again" >&2
	exit 1
fi

work=$(mktemp -d "$out/build.XXXXXX")
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM
go mod download "$module"
source=$(go list -m -f '{{.Dir}}' "$module")
cp -R "$source/." "$work"
chmod -R u+w "$work"

# The module takes tiktoken-rs from a git branch. The released crate serves as
# well, and the rest of Cargo.lock stays pinned.
sed 's/^tiktoken-rs = .*/tiktoken-rs = "0.9"/' "$source/Cargo.toml" >"$work/Cargo.toml"
cargo build --release --lib --manifest-path "$work/Cargo.toml" --target-dir "$work/target"

mv "$work/target/release/libtokenizers.a" "$out/libtokenizers.a"
echo "$version" >"$out/version"
