// Overhead measures what --decision-log and --shadow cost the callers of a trained head,
// and fails if either is over its target. Run it from the repository's root, on a quiet machine:
//
//	make build && go run ./scripts/checks/overhead
//
// The two sides of each comparison take turns in short rounds, so that they meet the same noise.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

// The targets.
const (
	maxLogCost    = 0.03
	maxShadowWait = time.Millisecond
)

var (
	binary  = flag.String("gavel", "bin/gavel", "the binary")
	head    = flag.String("head", "", "a folder trained on docs/tickets (default: train one)")
	rounds  = flag.Int("rounds", 20, "rounds for each side")
	round   = flag.Duration("round", 500*time.Millisecond, "length of a round")
	callers = flag.Int("callers", 8, "callers at once, for requests a second")
)

func main() {
	flag.Parse()
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	dir, err := os.MkdirTemp("", "overhead")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	request, err := os.ReadFile("docs/tickets/request.json")
	if err != nil {
		return err
	}
	if *head == "" {
		*head = filepath.Join(dir, "head")
		output, err := exec.Command(*binary, "train", "docs/tickets/tickets.csv", "--out", *head,
			"--questions", "docs/tickets/questions.json", "--text-column", "subject,body").CombinedOutput()
		if err != nil {
			return fmt.Errorf("train: %w\n%s", err, output)
		}
	}
	plain, err := startServer(dir)
	if err != nil {
		return err
	}
	defer plain.stop()
	reply, err := post(plain.url, request)
	if err != nil {
		return err
	}
	return errors.Join(
		measureLog(dir, plain, request),
		// With no delay, each request meets the shadow of the one before.
		measureShadow(dir, request, reply, 0),
		measureShadow(dir, request, reply, 20*time.Millisecond))
}

func measureLog(dir string, plain *server, request []byte) error {
	logging, err := startServer(dir, "--decision-log", filepath.Join(dir, "decisions.jsonl"))
	if err != nil {
		return err
	}
	defer logging.stop()
	without, with, err := takeTurns(plain.url, logging.url, request, *callers)
	if err != nil {
		return err
	}
	var costs []float64
	for i := range without {
		costs = append(costs, 1-with[i].rate()/without[i].rate())
	}
	slices.Sort(costs)
	cost := costs[len(costs)/2]
	lost := logging.metric("gavel_decision_log_lost_lines_total")
	fmt.Printf("decision log, %d callers: %.0f requests a second without, %.0f with; %v lines lost\n",
		*callers, pooled(without).rate(), pooled(with).rate(), lost)
	fmt.Printf("  cost %.1f%% in the median round (quartiles %.1f%% and %.1f%%); target %.0f%%\n",
		100*cost, 100*costs[len(costs)/4], 100*costs[3*len(costs)/4], 100*maxLogCost)
	fmt.Printf("  the server's CPU time a request: %.3f ms without, %.3f ms with\n",
		plain.cpuMilliseconds()/float64(len(pooled(without).waits)),
		logging.cpuMilliseconds()/float64(len(pooled(with).waits)))
	if cost > maxLogCost || lost != 0 {
		return errors.New("the decision log misses its target")
	}
	return nil
}

// measureShadow compares a call of a mock of Jev with the same call through gavel, so the
// figure includes the extra hop.
func measureShadow(dir string, request, reply []byte, delay time.Duration) error {
	jev := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		time.Sleep(delay)
		_, _ = w.Write(reply)
	}))
	defer jev.Close()
	shadowing, err := startServer(dir,
		"--fallback", jev.URL, "--shadow", "--decision-log", filepath.Join(dir, "shadow.jsonl"))
	if err != nil {
		return err
	}
	defer shadowing.stop()
	direct, through, err := takeTurns(jev.URL, shadowing.url, request, 1)
	if err != nil {
		return err
	}
	added := pooled(through).median() - pooled(direct).median()
	answered := shadowing.metric(`gavel_shadow_states_total{outcome="answered"}`)
	fmt.Printf("shadow, one caller, a fallback that takes %v: median wait %v directly, %v through gavel\n",
		delay, pooled(direct).median(), pooled(through).median())
	fmt.Printf("  adds %v; target %v; the head answered %v of %d\n",
		added, maxShadowWait, answered, len(pooled(through).waits))
	if added > maxShadowWait || !(answered > 0) {
		return fmt.Errorf("the shadow misses its target with a fallback that takes %v", delay)
	}
	return nil
}
