package child

import (
	"os"
	"os/exec"
)

// connect takes the child's output, since Windows has no fourth descriptor, and gavel no driver there
// that prints. Nor can one process be interrupted alone, so a child whose context ends is killed.
func connect(process *exec.Cmd, replies *os.File) { process.Stdout = replies }

func pipeToParent() *os.File { return os.Stdout }
