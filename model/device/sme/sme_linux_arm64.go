package sme

import (
	"os"
	"syscall"
)

const (
	// From linux/prctl.h: PR_SME_GET_VL and PR_SME_VL_LEN_MASK.
	getVectorLength, lengthMask = 64, 0xffff

	assumedBytes = 64
	gomlxSwitch  = "GOMLX_GO_SIMD_SME"
)

func init() {
	length, _, errno := syscall.RawSyscall(syscall.SYS_PRCTL, getVectorLength, 0, 0)
	if errno == 0 && length&lengthMask != assumedBytes && os.Getenv(gomlxSwitch) == "" {
		_ = os.Setenv(gomlxSwitch, "false")
	}
}
