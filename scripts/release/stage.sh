#!/usr/bin/env bash
# Build gavel for one platform, lay it out as under /usr/local, and print the
# devices that it holds.
# Usage: stage.sh OS/ARCH FOLDER
#   VERSION      what `gavel version` says
#   BUILD_FLAGS  for go build; -trimpath unless set
set -euo pipefail
umask 022
target=$1
mkdir -p "$2"
stage=$(cd "$2" && pwd)
cd "$(dirname "$0")/../.."

export GOEXPERIMENT=simd
unset GOOS GOARCH
host=$(go env GOHOSTOS)/$(go env GOHOSTARCH)
read -ra flags <<<"-buildvcs=false ${BUILD_FLAGS--trimpath}"

# Every device but cpu needs cgo, so a C compiler for the target.
compiler=$(go env CC)
case $target in
linux/amd64) devices="cpu xla cuda" cross=x86_64-linux-gnu-gcc ;;
linux/arm64) devices="cpu xla" cross=aarch64-linux-gnu-gcc ;;
darwin/arm64) devices="cpu metal" cross= ;;
windows/amd64) devices=cpu cross= ;;
*)
	echo "there is no release for $target; choose linux/amd64, linux/arm64, darwin/arm64 or windows/amd64, or use \`make build\`" >&2
	exit 1
	;;
esac
[[ $target == "$host" ]] || compiler=$cross

lacking=
if [[ $target == windows/* ]]; then
	lacking="the others run on Linux and macOS"
elif [[ ${CGO_ENABLED:-} == 0 ]]; then
	lacking="CGO_ENABLED is 0"
elif [[ -z $compiler ]]; then
	lacking="metal can only be built on a Mac with Apple silicon"
elif ! command -v "${compiler%% *}" >/dev/null; then
	lacking="$compiler is not installed"
elif [[ $target == darwin/* && ! -e /opt/homebrew/include/mlx/mlx.h && ! -e /usr/local/include/mlx/mlx.h ]]; then
	lacking="MLX's headers are missing; \`brew install mlx\` brings them"
elif [[ $target == darwin/* ]] && ! "${compiler%% *}" -x c++ -std=c++20 -fsyntax-only -I/opt/homebrew/include -I/usr/local/include - \
	<<<$'#include <mlx/version.h>\nstatic_assert(MLX_VERSION_MAJOR > 0 || MLX_VERSION_NUMERIC >= 32004);' 2>/dev/null; then
	lacking="MLX's headers are older than 0.32.4; \`brew upgrade mlx\` brings newer ones"
fi
for_target=(env GOOS="${target%/*}" GOARCH="${target#*/}")
if [[ -n $lacking ]]; then
	echo "$target gets the cpu device only: $lacking" >&2
	devices=cpu
	for_target+=(CGO_ENABLED=0)
else
	for_target+=(CGO_ENABLED=1 CC="$compiler")
fi

binary=$stage/bin/gavel$("${for_target[@]}" go env GOEXE)
"${for_target[@]}" go build "${flags[@]}" -ldflags "-s -w -X main.version=${VERSION:-}" -o "$binary" ./cmd/gavel

write_completion() {
	local shell=$1 file=$stage/share/$2
	mkdir -p "$(dirname "$file")"
	if [[ $target == "$host" ]]; then
		"$binary" completion "$shell" >"$file"
	else
		go run "${flags[@]}" ./cmd/gavel completion "$shell" >"$file"
	fi
}
if [[ $target == windows/* ]]; then
	write_completion powershell powershell/gavel.ps1
else
	write_completion bash bash-completion/completions/gavel
	write_completion zsh zsh/site-functions/_gavel
	write_completion fish fish/vendor_completions.d/gavel.fish
fi

# The system's libraries are those that the binary was linked or compiled against.
describe_needs() {
	if [[ $devices == cpu ]]; then
		echo "no library"
	elif [[ $target == darwin/* ]]; then
		echo "for metal, MLX from Homebrew; built against $(brew list --versions mlx 2>/dev/null || echo "an unknown version")"
	elif newest=$(LC_ALL=C grep -aoE 'GLIBC_[0-9]+\.[0-9]+' "$binary" | sort -t. -k2,2n | tail -n1); then
		echo "glibc ${newest#GLIBC_} or later; for every device but cpu, \`gavel plugin install\`"
	else
		echo "the C library of the machine that built it"
	fi
}

docs=$stage/share/doc/gavel
mkdir -p "$docs"
cat >"$docs/BUILD.txt" <<TEXT
gavel     ${VERSION:-devel}
platform  $target
devices   $devices
needs     $(describe_needs)
compiler  $(go env GOVERSION), with the vector kernels

Run \`gavel doctor\` to check this machine, and \`gavel --help\` for the commands.
TEXT
install -m 644 LICENSE "$docs/LICENSE"
scripts/release/licenses.sh data >"$docs/DATA-LICENSES.md"
"${for_target[@]}" scripts/release/licenses.sh code >"$docs/THIRD-PARTY-LICENSES.txt"
echo "$devices"
