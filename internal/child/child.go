// Package child runs a job in a second process of this program, so that a crash,
// or memory that an engine keeps, ends with it. The two exchange JSON values: to
// the child on its input, and back on a pipe.
package child

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"time"
)

// marker is the first argument of a child. The second is its role.
const marker = "child-process"

// Conn is either end. Decode fails once the other has ended.
type Conn struct {
	*json.Encoder
	*json.Decoder
}

// Roles has what a child can be. Packages add to it in init.
var Roles = map[string]func(context.Context, Conn) error{}

// Role returns what this process must do in place of its command, or nil.
func Role() func(context.Context) error {
	if len(os.Args) != 3 || os.Args[1] != marker || Roles[os.Args[2]] == nil {
		return nil
	}
	return func(ctx context.Context) error {
		return Roles[os.Args[2]](ctx, Conn{json.NewEncoder(pipeToParent()), json.NewDecoder(os.Stdin)})
	}
}

// Start sends job to a new child, whose environment has env too. The function closes the
// child's input, and returns how it ended.
func Start(ctx context.Context, role string, job any, stderr io.Writer, env ...string) (Conn, func() error, error) {
	self, err := os.Executable()
	if err != nil {
		return Conn{}, nil, err
	}
	replies, theirs, err := os.Pipe()
	if err != nil {
		return Conn{}, nil, err
	}
	defer theirs.Close()

	process := exec.CommandContext(ctx, self, marker, role)
	process.Env = append(os.Environ(), env...)
	process.Stderr = stderr
	connect(process, theirs)
	process.WaitDelay = 5 * time.Second
	input, err := process.StdinPipe()
	if err != nil {
		return Conn{}, nil, errors.Join(err, replies.Close())
	}
	if err := process.Start(); err != nil {
		return Conn{}, nil, errors.Join(err, replies.Close())
	}
	conn := Conn{json.NewEncoder(input), json.NewDecoder(replies)}
	_ = conn.Encode(job) // A child that has died shows in Decode and in stop.
	return conn, func() error {
		defer replies.Close()
		return errors.Join(input.Close(), process.Wait())
	}, nil
}
