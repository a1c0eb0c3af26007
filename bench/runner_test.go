package bench

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"gavel/internal/stats"
	"gavel/target"
)

const ms = time.Millisecond

func checkEqual(t *testing.T, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(1e-9, 0)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func quick(w http.ResponseWriter, _ call, _ int) { answer(w, "a", 0, 1) }

func TestKnownDelaysAndFaults(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &fake{handle: func(w http.ResponseWriter, _ call, n int) {
			switch n {
			case 0:
				answer(w, "a", 900*ms, 880)
			case 1, 2:
				w.WriteHeader(http.StatusTooManyRequests)
			case 3:
				answer(w, "a", 1001*ms, 1)
			case 4:
				fmt.Fprint(w, "\x00garbage")
			case 5:
				panic(http.ErrAbortHandler)
			case 6:
				w.WriteHeader(http.StatusInternalServerError)
			case 7:
				answer(w, "b", 400*ms, 370)
			default:
				answer(w, "a", 100*ms, 90)
			}
		}}
		c := f.config(t, 11, "one")
		c.Timeout = time.Second
		want := figures{
			Attempts: 11, ServiceErrors: 3, RateLimited: 2, BadFormat: 1,
			Client:     stats.Spread{Mean: 160, Median: 100, P95: 340, P99: 388},
			Server:     stats.Spread{Mean: 146, Median: 90, P95: 314, P99: 358.8},
			Overhead:   stats.Spread{Mean: 14, Median: 10, P95: 26, P99: 29.2},
			Throughput: 5 / 1.8,
		}
		want.Accuracy.Right = 4
		checkEqual(t, []figures{want}, run(t, c))
		if len(f.calls) != 12 {
			t.Errorf("%d requests for a warm-up and 11 attempts: something was retried", len(f.calls))
		}
	})
}

func TestTargetsRotateOverTheSamePayload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &fake{handle: func(w http.ResponseWriter, _ call, _ int) { answer(w, "a", 100*ms, 1) }}
		c := f.config(t, 4, "x", "y", "z")
		c.Repeat = 2
		began := time.Now()
		results := run(t, c)
		order := ""
		for i, call := range f.calls {
			order += call.host
			if first := f.calls[i/3*3]; !bytes.Equal(call.body, first.body) || !bytes.Contains(call.body, []byte(`{"b":null,"a":null}`)) {
				t.Errorf("request %d is %s, and the first target got %s", i, call.body, first.body)
			}
			if call.header.Get("Cache-Control") != "no-cache" {
				t.Errorf("request %d may be answered from a cache", i)
			}
		}
		checkEqual(t, "xyz"+"xyzyzxzxyxyz"+"yzxzxyxyzyzx", order)
		checkEqual(t, 27*100*ms, time.Since(began))
		// The others' turns do not count against a target's throughput.
		checkEqual(t, 10.0, results[1].Throughput)
	})
}

// queued answers in 100 ms, on so many cores.
func queued(cores int) *fake {
	slots := make(chan struct{}, cores)
	return &fake{handle: func(w http.ResponseWriter, _ call, _ int) {
		slots <- struct{}{}
		answer(w, "a", 100*ms, 100)
		<-slots
	}}
}

func TestConcurrencySweep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// The two targets share the cores, so they must not be loaded at once.
		c := queued(4).config(t, 16, "x", "y")
		c.Concurrency = []int{1, 2, 8}
		var throughputs []float64
		for _, result := range run(t, c) {
			throughputs = append(throughputs, result.Throughput)
		}
		checkEqual(t, []float64{10, 10, 20, 20, 40, 40}, throughputs)
	})
}

func TestFixedRateShowsTheBacklog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := queued(1).config(t, 5, "x")
		c.Rates = []float64{2, 25}
		results := run(t, c)
		checkEqual(t, []float64{100, 2}, []float64{results[0].Client.Mean, results[0].Throughput})
		// Request i is due at 40i ms and ends at 100(i+1) ms.
		checkEqual(t, []float64{220, 120, 10}, []float64{results[1].Client.Mean, results[1].Overhead.Mean, results[1].Throughput})
	})
}

func TestALateRequestIsTimedFromWhenItWasDue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := queued(1).config(t, 1, "x")
		workloads, _ := c.openWorkloads(t.Context())
		targets, _ := c.newTargets()
		late := job{target: targets[0], workload: workloads[0], item: workloads[0].Items(0)[0]}
		attempt, _ := new(runner).send(t.Context(), late, time.Now().Add(-250*ms))
		checkEqual(t, 350.0, attempt.ClientMS)
	})
}

func TestAKilledRunResumes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, kill := context.WithCancel(t.Context())
		f := &fake{handle: func(w http.ResponseWriter, c call, n int) {
			if c.host == "x" && n == 4 {
				kill()
			}
			answer(w, "a", 100*ms, 90)
		}}
		c := f.config(t, 6, "x", "y")
		if err := Run(ctx, c); !errors.Is(err, ErrStopped) || !errors.Is(err, context.Canceled) {
			t.Fatal(err)
		}
		partial := read(t, c.Out)
		checkEqual(t, 1+2+7, strings.Count(partial, "\n"))
		write(t, c.Out, partial+`{"workload":"rows.csv","tar`)
		time.Sleep(time.Hour)

		before := len(f.calls)
		c.Version = "next"
		for _, result := range run(t, c) {
			checkEqual(t, []float64{6, 6, 10}, []float64{float64(result.Attempts), float64(result.Accuracy.Right), result.Throughput})
		}
		checkEqual(t, 2+5, len(f.calls)-before)
		checkEqual(t, 1, strings.Count(read(t, c.Out), ` and next"`))

		before, whole := len(f.calls), read(t, c.Out)
		run(t, c)
		if len(f.calls) != before || read(t, c.Out) != whole {
			t.Error("a finished run was run again")
		}
		c.Targets[0].Price.Hourly = 0.25
		if run(t, c); len(f.calls) != before || !strings.Contains(read(t, c.Out), `"hourly":0.25`) {
			t.Error("a new price was not recorded, or cost a request")
		}
	})
}

func TestAnotherRunIsNotMixedIn(t *testing.T) {
	f := &fake{handle: quick, revision: "old"}
	base := f.config(t, 3, "x")
	run(t, base)
	whole := read(t, base.Out)
	torn := whole[:len(whole)-20]
	write(t, base.Out, torn)
	f.revision = "new"
	for want, change := range map[string]func(*Config){
		"other questions":   func(c *Config) { c.Limit = 2 },
		"other targets":     func(c *Config) { c.Targets = []target.Target{{Source: "http://x", Model: "other"}} },
		"repeat, load":      func(c *Config) { c.Repeat = 2 },
		"another model":     func(*Config) {},
		"not a result file": func(c *Config) { c.Out = c.Workloads[0] },
		"not a plain file":  func(c *Config) { c.Out = t.TempDir() },
	} {
		c := base
		change(&c)
		wantError(t, Run(t.Context(), c), want)
	}
	checkEqual(t, torn, read(t, base.Out))
}

func TestTwoRunsCannotShareAFile(t *testing.T) {
	f := &fake{handle: quick}
	c := f.config(t, 1, "x")
	second := c
	c.Targets = []target.Target{{Source: "served", Start: func(ctx context.Context) (string, func(), error) {
		wantError(t, Run(ctx, second), "another run is writing")
		return "http://x", nil, nil
	}}}
	checkEqual(t, 1, run(t, c)[0].Attempts)
}

func TestKeysStayOutOfTheFile(t *testing.T) {
	t.Setenv("BENCH_KEY", "sk-secret")
	f := &fake{handle: func(w http.ResponseWriter, c call, _ int) {
		http.Error(w, "cannot bill "+c.header.Get("Authorization"), http.StatusBadGateway)
	}}
	c := f.config(t, 1, "keyed?token=in-query", "open")
	c.Targets[0].KeyVariable, c.Targets[0].Extra = "BENCH_KEY", `{"auth":{"key":"sk-secret"}}`
	var log strings.Builder
	c.Log = &log
	run(t, c)
	checkEqual(t, []string{"Bearer sk-secret", ""}, []string{f.calls[0].header.Get("Authorization"), f.calls[1].header.Get("Authorization")})
	if text := read(t, c.Out) + log.String(); strings.Contains(text, "sk-secret") || strings.Contains(text, "in-query") {
		t.Errorf("a key was written:\n%s", text)
	}
}

func TestMistakesStopBeforeAFileIsWritten(t *testing.T) {
	f := &fake{handle: func(w http.ResponseWriter, _ call, _ int) { http.Error(w, "wrong key", http.StatusUnauthorized) }}
	for want, change := range map[string]func(*Config){
		"rows.csv (HTTP 401: wrong key)": func(*Config) {},
		"cannot be reached":              func(c *Config) { c.transport = &dying{} },
		"BENCH_UNSET is empty":           func(c *Config) { c.Targets[0].KeyVariable = "BENCH_UNSET" },
		"not the key":                    func(c *Config) { c.Targets[0].KeyVariable = "sk-secret" },
		"needs a model":                  func(c *Config) { c.Targets[0].Source += "/chat/completions" },
		"the same for every target":      func(c *Config) { c.Targets[0].Extra = `{"state":1}` },
		"concurrency is 0":               func(c *Config) { c.Concurrency = []int{0} },
		"the rate is -1":                 func(c *Config) { c.Rates = []float64{-1} },
		"add --question":                 func(c *Config) { c.Question = "" },
		"add --workload":                 func(c *Config) { c.Workloads = nil },
		"no workload or file":            func(c *Config) { c.Workloads = []string{"brid"} },
		"--data applies":                 func(c *Config) { c.Data = t.TempDir() },
		"--labels applies":               func(c *Config) { c.Labels = "names" },
	} {
		c := f.config(t, 1, "x")
		change(&c)
		wantError(t, Run(t.Context(), c), want)
		if _, err := os.Stat(c.Out); err == nil {
			t.Errorf("%s: a result file was left", want)
		}
	}
}

// dying refuses connections after so many requests.
type dying struct {
	http.RoundTripper
	lives int
}

func (d *dying) RoundTrip(request *http.Request) (*http.Response, error) {
	if d.lives--; d.lives < 0 {
		return nil, &net.OpError{Op: "dial", Err: errors.New("connection refused")}
	}
	return d.RoundTripper.RoundTrip(request)
}

func TestADeadServerDoesNotUseUpTheQuestions(t *testing.T) {
	c := (&fake{handle: quick}).config(t, 40, "x")
	alive := c.transport
	c.transport = &dying{alive, 7}
	wantError(t, Run(t.Context(), c), "10 times in a row")
	c.transport = alive
	result := run(t, c)[0]
	checkEqual(t, []int{40, 0, 40}, []int{result.Attempts, result.ServiceErrors, result.Accuracy.Right})
}
