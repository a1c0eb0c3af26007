#!/usr/bin/env bash
# Runs the metal device on Linux, on the real MLX library's CPU device: the self-check,
# the layers' tests and the tiny parity tests. MLX's Metal kernels do not run.
set -euo pipefail
cd "$(dirname "$0")/../.."

fail() {
	echo "metal.sh: $1" >&2
	exit 1
}

[[ $# == 1 ]] || fail "usage: metal.sh MLX-FOLDER"
[[ $(uname) == Linux ]] || fail "this is for Linux; on a Mac, run \`gavel doctor --device metal\`"
command -v g++ >/dev/null || fail "g++ is not installed"
mlx=$1
work=$(dirname "$mlx")

# go-darwinml builds only for macOS, and asks for the GPU. A copy does neither.
module=github.com/gomlx/go-darwinml
copy=$work/go-darwinml
go mod download $module
rm -rf "$copy"
cp -r --no-preserve=mode "$(go list -m -f '{{.Dir}}' $module)" "$copy"
bridge=$copy/internal/mlxbridge
rm "$copy/compute/mlx/stub_other.go" "$bridge/bridge_nocgo.go"
sed -i '/^\/\/go:build darwin && cgo$/d' "$copy"/compute/mlx/*.go "$bridge/bridge.go"
sed -i -e "s|^#cgo darwin CXXFLAGS:.*|#cgo CXXFLAGS: -std=c++20 \"-I$mlx/include\"|" \
	-e "s|^#cgo darwin LDFLAGS:.*|#cgo LDFLAGS: \"-L$mlx/lib\" \"-Wl,-rpath,$mlx/lib\" -lmlx|" "$bridge/bridge.go"
sed -i -e 's/!mlx::core::metal::is_available()/false/' -e 's/Device::gpu/Device::cpu/' "$bridge/bridge.cpp"
cp go.mod go.sum "$work"
go mod edit -replace "$module=$copy" "$work/go.mod"

export GOFLAGS="${GOFLAGS:-} -modfile=$work/go.mod" CGO_ENABLED=1 MLX_LIBRARY_PATH=$mlx/lib/libmlx.so GAVEL_TEST_METAL=1
# On the CPU, MLX would start a C++ compiler for each fused kernel.
export MLX_DISABLE_COMPILE=1
go run ./cmd/gavel doctor --device metal
go test -count=1 ./model/device ./model/nn
go test -count=1 -timeout 40m -run 'TinyModels|OneExecution|Packs' ./model/parity
