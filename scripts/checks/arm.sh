#!/usr/bin/env bash
# Runs the tiny parity tests on four Arm processors, under qemu-user.
# Usage: arm.sh CASES PATTERN
#   CASES    how many of each checkpoint's
#   PATTERN  which of them, as PRECISION/CHECKPOINT
set -euo pipefail
# shellcheck source=scripts/checks/harness.sh
source "$(dirname "$0")/harness.sh"
cases=$1 pattern=${2:?usage: arm.sh CASES PATTERN}
need "install qemu-user" qemu-aarch64
cd "$repository/model/parity"
CGO_ENABLED=0 GOOS=linux GOARCH=arm64 go test -c -o "$scratch/parity"

# run_on PROCESSOR PATTERN [FLAG...]
run_on() {
	qemu-aarch64 -cpu "$1" "$scratch/parity" -test.v -test.run "TestEmulated/$2" -emulated-cases "$cases" "${@:3}" \
		>"$scratch/report" 2>&1
}

# check PROCESSOR [FLAG...]
check() {
	run_on "$1" "$pattern" "${@:2}" || fail "on $1: $(cat "$scratch/report")"
	passed=$(grep -c -- '--- PASS: TestEmulated/' "$scratch/report") || fail "no test is like $pattern"
	echo "$1: $passed passed (at $SECONDS s)"
}

# Pointer authentication is slow to emulate, and Go does not use it.
sme_256=max,pauth=off,sme-default-vector-length=32
sme_512=max,pauth=off,sme-default-vector-length=64
check neoverse-n1            # Graviton 2 and Ampere: NEON with dot products
check cortex-a72             # Raspberry Pi 4: NEON without them
check $sme_512 -emulated-sme # the M4's vectors
check $sme_256               # SME that must be left unused

# If this fails, either the tests no longer reach SME, or GoMLX is mended and model/device/sme can go.
GOMLX_GO_SIMD_SME=true run_on $sme_256 fp32/laya-english -emulated-sme || true
grep -q 'is off by' "$scratch/report" || fail "SME on 256 bits was not found wrong: $(cat "$scratch/report")"
echo "SME forced on 256 bits gives wrong answers, which the tests catch"
