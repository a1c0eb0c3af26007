package main

import (
	"fmt"
	"os"
	"strings"
)

const requestMemory = 256 << 20

// mostResident is the formula that the manual gives.
func mostResident(model, stateCache, pass int64) int64 {
	inUse := stateCache + requestMemory + 3*pass
	return model + inUse + inUse/16 + 192<<20
}

// holdMemory compares the peak since the last call of peak with the formula.
func (s *soak) holdMemory(when string, pass int64) error {
	peak, err := s.server.peak()
	most := mostResident(s.resting, s.stateCache, pass)
	s.hold(peak <= most,
		"%s, memory peaked at %d MiB; the formula allows %d, for a model of %d and a pass of %d",
		when, peak>>20, most>>20, s.resting>>20, pass>>20)
	return err
}

// memory reads a size that the kernel keeps for the process.
func (s *server) memory(field string) (int64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.process.Process.Pid))
	if err != nil {
		return 0, err
	}
	var kibibytes int64
	_, rest, _ := strings.Cut(string(status), field+":")
	_, err = fmt.Sscan(rest, &kibibytes)
	return kibibytes << 10, err
}

// peak returns the most that was resident since its last call. No sample can miss it.
func (s *server) peak() (int64, error) {
	bytes, err := s.memory("VmHWM")
	if err != nil {
		return 0, err
	}
	const resetPeak = "5"
	return bytes, os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", s.process.Process.Pid), []byte(resetPeak), 0)
}
