//go:build !cgo || !unix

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
		if _, err := Open(name, Options{}); err == nil || !strings.Contains(err.Error(), "only the cpu device") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
