//go:build !cgo

package device

import (
	"strings"
	"testing"
)

func TestWithoutCgoOnlyTheCPUOpensAndTheOthersSayWhy(t *testing.T) {
	d, err := Open(CPU, Options{})
	if err != nil {
		t.Fatal(err)
	}
	d.Close()
	for _, name := range []string{XLA, CUDA, Metal} {
		if _, err := Open(name, Options{}); err == nil || !strings.Contains(err.Error(), "without cgo") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
