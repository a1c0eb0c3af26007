#!/usr/bin/env bash
# Builds gavel for macOS with zig, as a user does before and after `brew install mlx`,
# and holds the second binary to MLX's library. Nothing runs.
# Usage: macos.sh ZIG MLX-FOLDER
set -euo pipefail
# shellcheck source=scripts/checks/harness.sh
source "$(dirname "$0")/harness.sh"
zig=$1 mlx=${2:?usage: macos.sh ZIG MLX-FOLDER}
cd "$repository"

# These paths are in the compiler's flags, so a fixed folder keeps Go's cache in use.
brew=$mlx/../homebrew sdk=$mlx/../sdk
rm -rf "$brew"
mkdir -p "$brew" "$sdk"

# stub FILE INSTALL-NAME stands in for a library of Apple's SDK, which Go links and zig lacks.
stub() {
	mkdir -p "$(dirname "$sdk/$1")"
	printf -- '--- !tapi-tbd\ntbd-version: 4\ntargets: [ arm64-macos ]\ninstall-name: %s\n...\n' "$2" >"$sdk/$1"
}
stub libresolv.tbd /usr/lib/libresolv.9.dylib
for name in CoreFoundation Security; do
	stub $name.framework/$name.tbd /System/Library/Frameworks/$name.framework/Versions/A/$name
done
# Prometheus's client includes one more header of the SDK, for one function.
mkdir -p "$sdk/include/mach"
cat >"$sdk/include/mach/mach_vm.h" <<TEXT
#include <mach/mach.h>
kern_return_t mach_vm_region(vm_map_read_t, mach_vm_address_t *, mach_vm_size_t *,
	vm_region_flavor_t, vm_region_info_t, mach_msg_type_number_t *, mach_port_t *);
TEXT
export CPATH=$sdk/include

# build NAME lists the symbols of MLX that the binary asks for.
build() {
	local target="-target aarch64-macos.14.0"
	GOOS=darwin GOARCH=arm64 CGO_ENABLED=1 CC="$zig cc $target" CXX="$zig c++ $target" \
		CGO_CXXFLAGS="-I$brew/include" \
		make build MLX_PREFIX="$brew" BINARY="$scratch/$1" LINK_FLAGS="-w -extldflags '-L$sdk -F$sdk'"
	go tool nm "$scratch/$1" | awk '$(NF-1) == "U" && /3mlx4core/ { print $NF }' | sort -u >"$scratch/$1.wanted"
}

build before
[[ ! -s $scratch/before.wanted ]] || fail "the build without MLX calls it"
ln -s "$mlx/include" "$brew/include"
build after
[[ -s $scratch/after.wanted ]] || fail "the second build still has the stub"

# The bridge lets the linker leave symbols undefined, so a missing one would show only when it is called.
go tool nm "$mlx/lib/libmlx.dylib" | awk '$(NF-1) == "T" { print $NF }' | sort -u >"$scratch/functions"
# gavel looks some up by name, to which Mach-O adds an underscore.
grep -oh '_ZN3mlx4core[0-9a-z_]*Ev' model/device/*.go | sed 's/^/_/' | sort -u - "$scratch/after.wanted" >"$scratch/wanted"
# MLX is loaded after the start, and only a function can be bound that late.
missing=$(comm -23 "$scratch/wanted" "$scratch/functions")
[[ -z $missing ]] || fail "these are not functions of MLX's library: $missing"
echo "gavel links for macOS, and MLX has the $(wc -l <"$scratch/wanted") functions that it calls"
