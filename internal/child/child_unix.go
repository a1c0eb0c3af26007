//go:build unix

package child

import (
	"os"
	"os/exec"
)

// connect gives the replies a descriptor of their own, since drivers print.
func connect(process *exec.Cmd, replies *os.File) {
	process.ExtraFiles = []*os.File{replies}
	process.Cancel = func() error { return process.Process.Signal(os.Interrupt) }
}

func pipeToParent() *os.File { return os.NewFile(3, "parent") }
