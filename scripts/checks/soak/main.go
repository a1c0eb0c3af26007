// Soak starts a gavel server on loopback for each family, mixes ordinary clients with
// hostile ones, and holds it to the targets in the manual. It needs Linux.
//
//	go run ./scripts/checks/soak -laya FOLDER -kev FOLDER
//
// Arguments after -- go to gavel serve. The exit status is 1 if a target is missed.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"
)

type options struct {
	binary     string
	serveFlags []string
	stretch    float64
	tolerance  float64
}

// family is what the default limits allow a model of it.
type family struct {
	folder     string
	stateCache int64
	// The longest request has a state of longestState tokens, and so many questions.
	longestState, longestQuestions int
}

func main() {
	var o options
	laya := family{longestState: 8140, longestQuestions: 16}
	kev := family{stateCache: 512 << 20, longestState: 65500, longestQuestions: 1}
	flag.StringVar(&o.binary, "gavel", "bin/gavel", "the gavel `binary`")
	flag.StringVar(&laya.folder, "laya", "", "a Laya checkpoint's `folder`")
	flag.StringVar(&kev.folder, "kev", "", "a Kev checkpoint's `folder`")
	flag.Float64Var(&o.stretch, "stretch", 1, "make each load last this many times as long")
	flag.Float64Var(&o.tolerance, "tolerance", 1e-4, "how far a probability may move under load")
	flag.Parse()
	o.serveFlags = flag.Args()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var err error
	if laya.folder == "" && kev.folder == "" || !(o.stretch > 0) {
		err = errors.New("name a model with -laya or -kev, and keep -stretch above 0")
	} else {
		err = errors.Join(run(ctx, o, laya), run(ctx, o, kev))
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "soak: FAILED:", err)
		os.Exit(1)
	}
	fmt.Println("passed")
}

// soak is the run on one model.
type soak struct {
	options
	family
	server *server
	// resting is the server's memory with nothing in its cache, and capacity its answers a second.
	resting  int64
	capacity float64
	missed   []error
}

func run(ctx context.Context, o options, f family) error {
	if f.folder == "" {
		return nil
	}
	fmt.Println("==", f.folder)
	server, err := startServer(ctx, o, f.folder)
	if err != nil {
		return err
	}
	defer server.kill()
	s := &soak{options: o, family: f, server: server}
	for _, stage := range []func(context.Context) error{s.overload, s.growth, s.mixture, s.longest, s.reload} {
		if err := errors.Join(stage(ctx), ctx.Err()); err != nil {
			return fmt.Errorf("%s: %w", f.folder, err)
		}
	}
	return errors.Join(s.missed...)
}

// hold prints a finding, and notes whether it meets its target.
func (s *soak) hold(met bool, format string, args ...any) {
	finding := fmt.Sprintf(format, args...)
	verdict := "ok    "
	if !met {
		verdict = "MISSED"
		s.missed = append(s.missed, fmt.Errorf("%s: %s", s.folder, finding))
	}
	fmt.Println(verdict, finding)
}

func (s *soak) seconds(n float64) time.Duration {
	return time.Duration(n * s.stretch * float64(time.Second))
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
