#!/usr/bin/env bash
# Run `gavel doctor` from a Linux archive on other processors, under qemu-user.
# Usage: emulated.sh ARCHIVE [QEMU_CPU...]
# On Debian it needs qemu-user, and libc6-arm64-cross for an arm64 archive with cgo.
set -euo pipefail
# shellcheck source=scripts/checks/harness.sh
source "$(dirname "$0")/harness.sh"
archive=${1:?usage: emulated.sh ARCHIVE [QEMU_CPU...]}
case ${archive##*/} in
# NEON with and without dot products, SME that must be left unused, and AVX2 without AVX-512.
*-linux-arm64-*) architecture=aarch64 processors="neoverse-n1 cortex-a72 max" ;;
*-linux-amd64-*) architecture=x86_64 processors=Haswell-v4,check=off ;;
*) fail "$archive is not named like a Linux archive of \`make dist\`" ;;
esac
(($# == 1)) || processors=${*:2}
qemu="qemu-$architecture"
checkout=$(realpath "$(dirname "$0")/../..")
need "install qemu-user" "$qemu"
tar -xzf "$archive" -C "$scratch" --strip-components 1
cd "$scratch"

# doctor runs each self-check by starting its own file again, which would leave
# the emulator. So qemu loads a copy that has been deleted, and a wrapper stands
# at the name by which the kernel then knows that copy.
cat >wrapper <<TEXT
#!/bin/sh
echo "\$@" >>"$scratch/emulated"
exec $qemu "$scratch/bin/gavel" "\$@"
TEXT
chmod +x wrapper

for processor in $processors; do
	echo "== $qemu -cpu $processor"
	: >emulated
	cp --remove-destination bin/gavel gavel
	exec 3<gavel
	ln -f wrapper gavel
	ln -f wrapper "gavel (deleted)"
	"${isolated[@]}" QEMU_CPU="$processor" QEMU_LD_PREFIX="/usr/$architecture-linux-gnu" \
		"$qemu" /proc/self/fd/3 doctor --device cpu | tee report || fail "gavel doctor on $processor"
	[[ -s emulated && $(wc -l <emulated) == "$(grep -c ' ok, ' report)" ]] || fail "a self-check ran outside the emulator"
done

# SME kernels are wrong on vectors of another length than 512 bits, as this processor's are.
if [[ $architecture == aarch64 ]]; then
	echo "== a start on wrong kernels is refused"
	tiny=$checkout/model/laya/tiny/laya-english
	"${isolated[@]}" QEMU_CPU=max QEMU_LD_PREFIX=/usr/aarch64-linux-gnu GOMLX_GO_SIMD_SME=true \
		"$qemu" bin/gavel ask "$tiny" hello --noul "Is it a greeting?" --device cpu >report 2>&1 && fail "it answered"
	grep "failed its self-check" report || fail "$(cat report)"
fi
