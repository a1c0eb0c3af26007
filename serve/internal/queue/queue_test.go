package queue

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"gavel/model"
)

// These tests run in synctest bubbles, where time is simulated and exact, and
// which fail if a goroutine is left behind.

// outcome is how a job ended, and when, counted from its arrival.
type outcome struct {
	err             error
	took, inference time.Duration
}

func (o outcome) String() string {
	return fmt.Sprintf("%v after %v, with %v of inference", o.err, o.took, o.inference)
}

// rig is a queue with a simulated device.
type rig struct {
	t      *testing.T
	device *simulated
	queue  *Queue
}

// withQueue's queue has measured its device, at a millisecond for each token.
func withQueue(t *testing.T, config Config, test func(*testing.T, rig)) {
	synctest.Test(t, func(t *testing.T) {
		b := newRig(t, config, &simulated{})
		b.warmUp(rowsOf(0, 5, 500))
		test(t, b)
	})
}

func newRig(t *testing.T, config Config, device *simulated) rig {
	config.PassTokens, config.Computed = 512, func(Model, int, []model.Row, []model.Output) {}
	return rig{t, device, New(config)}
}

// warmUp teaches the queue the device's speed.
func (b rig) warmUp(rows []model.Row) {
	if got := b.runWork(b.t.Context(), Work{Model: b.device, Priority: Always, Rows: rows}, len(rows)); got.err != nil {
		b.t.Fatal(got.err)
	}
	b.device.passes = nil
}

func (b rig) run(ctx context.Context, rows []model.Row) outcome {
	return b.runWork(ctx, Work{Model: b.device, Rows: rows}, len(rows))
}

// runWork runs rows in rounds of a size, and fails the test if they get outputs that are not their own.
func (b rig) runWork(ctx context.Context, work Work, size int) (got outcome) {
	start := time.Now()
	job, err := b.queue.Admit(work)
	if err != nil {
		return outcome{err: err}
	}
	defer job.End()
	for round := range slices.Chunk(work.Rows, size) {
		outputs, inference, err := job.Run(ctx, round)
		got = outcome{err, time.Since(start), got.inference + inference}
		if err != nil {
			break
		}
		if !slices.EqualFunc(round, outputs, isOwnOutput) {
			b.t.Errorf("rows marked %d got the outputs %v", round[0].Tokens[0], outputs)
		}
	}
	return got
}

func isOwnOutput(row model.Row, output model.Output) bool {
	return output.Logits[0] == float32(row.Tokens[0])
}

// start returns once the rows are queued.
func (b rig) start(ctx context.Context, rows []model.Row) <-chan outcome {
	return b.startWork(ctx, Work{Model: b.device, Rows: rows})
}

func (b rig) startWork(ctx context.Context, work Work) <-chan outcome {
	done := make(chan outcome, 1)
	go func() { done <- b.runWork(ctx, work, len(work.Rows)) }()
	synctest.Wait()
	return done
}

func (b rig) expect(done <-chan outcome, tookMS, inferenceMS int, err error) {
	b.t.Helper()
	got := <-done
	want := outcome{err, time.Duration(tookMS) * time.Millisecond, time.Duration(inferenceMS) * time.Millisecond}
	if !errors.Is(got.err, err) || got.took != want.took || got.inference != want.inference {
		b.t.Errorf("got %v, want %v", got, want)
	}
}

func (b rig) expectPasses(want string) {
	b.t.Helper()
	time.Sleep(time.Hour)
	if got := b.device.history(); got != want {
		b.t.Errorf("the passes were %s, want %s", got, want)
	}
}

func TestALoneRequestStartsAtOnceAndShortRowsShareAPass(t *testing.T) {
	withQueue(t, Config{}, func(t *testing.T, b rig) {
		lone := b.start(t.Context(), rowsOf(1, 1, 50))
		second := b.start(t.Context(), rowsOf(2, 2, 60))
		third := b.start(t.Context(), rowsOf(3, 5, 100))
		b.start(t.Context(), rowsOf(4, 1, 150))
		b.expect(lone, 50, 50, nil)
		b.expect(second, 50+420, 420, nil)
		b.expect(third, 50+420+350, 420+350, nil)
		b.expectPasses("[[1] [2 2 3 3 3] [3 3 4]]")
	})
}

func TestOthersDelayAPassOnlyALittleOnASlowDevice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := func(tokens, _ int) time.Duration { return time.Duration(tokens) * 4 * time.Millisecond }
		b := newRig(t, Config{}, &simulated{duration: slow})
		b.warmUp(rowsOf(0, 1, 50))
		for mark := range int32(6) {
			b.start(t.Context(), rowsOf(mark, 1, 50))
		}
		b.expectPasses("[[0] [1 2] [3 4] [5]]")
	})
}

func TestRowsWithOnePrefixStayInOnePass(t *testing.T) {
	withQueue(t, Config{}, func(t *testing.T, b rig) {
		first := b.start(t.Context(), continuing(1, 6, 1000))
		b.start(t.Context(), continuing(2, 1, 10))
		b.start(t.Context(), continuing(3, 1, 11))
		b.expect(first, 1600, 1600, nil)
		b.expectPasses("[[1 1 1 1 1 1] [2] [3]]")
	})
}

func TestDifferentPrefixesShareAPassOnADeviceThatPacks(t *testing.T) {
	withQueue(t, Config{Packs: true}, func(t *testing.T, b rig) {
		for mark := range int32(4) {
			b.start(t.Context(), continuing(mark, 1, 50+int(mark)))
		}
		b.expectPasses("[[0] [1 2 3]]")
	})
}

func TestALongStateYieldsToAShortRequest(t *testing.T) {
	withQueue(t, Config{}, func(t *testing.T, b rig) {
		b.device.operation = 200 * time.Millisecond
		long := b.start(t.Context(), continuing(1, 1, 26900))
		time.Sleep(2050 * time.Millisecond)
		b.expect(b.start(t.Context(), continuing(2, 1, 20)), 150+120, 120, nil)
		b.expect(long, 27000+120, 27000, nil)
	})
}

func TestNeitherLongNorShortRequestsStarve(t *testing.T) {
	withQueue(t, Config{}, func(t *testing.T, b rig) {
		long := b.start(t.Context(), rowsOf(1, 50, 512))
		ctx, stop := context.WithCancel(t.Context())
		var clients sync.WaitGroup
		for range 4 {
			clients.Go(func() {
				for ctx.Err() == nil {
					if got := b.run(t.Context(), rowsOf(2, 1, 100)); got.err != nil || got.took > timeSlice+2*512*time.Millisecond {
						t.Errorf("a short request ended with %v after %v", got.err, got.took)
						return
					}
				}
			})
		}
		if got := <-long; got.err != nil || got.took > 6*got.inference {
			t.Errorf("the long request ended with %v after %v, of which %v was its own", got.err, got.took, got.inference)
		}
		stop()
		clients.Wait()
	})
}

func TestEqualRequestsFinishInOrder(t *testing.T) {
	withQueue(t, Config{}, func(t *testing.T, b rig) {
		for mark := range int32(3) {
			b.start(t.Context(), rowsOf(mark, 3, 400))
		}
		b.expectPasses("[[0] [0] [0] [1] [1] [1] [2] [2] [2]]")
	})
}

func TestWorkStopsWhenItsClientLeaves(t *testing.T) {
	withQueue(t, Config{Limit: 1 << 20}, func(t *testing.T, b rig) {
		ctx, leave := context.WithTimeout(t.Context(), 600*time.Millisecond)
		defer leave()
		running, waiting := b.start(ctx, rowsOf(1, 9, 500)), b.start(ctx, rowsOf(2, 10, 500))
		b.expect(running, 600, 600, context.DeadlineExceeded)
		if got := <-waiting; !errors.Is(got.err, context.DeadlineExceeded) || got.took != 600*time.Millisecond || got.inference != 0 {
			t.Errorf("the waiting request ended with %+v", got)
		}
	})
}

func TestASharedPassGoesOnWhenOneClientLeaves(t *testing.T) {
	withQueue(t, Config{}, func(t *testing.T, b rig) {
		ctx, leave := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer leave()
		b.start(t.Context(), rowsOf(1, 1, 10))
		stays, leaves := b.start(t.Context(), rowsOf(2, 1, 100)), b.start(ctx, rowsOf(3, 9, 100))
		b.expect(stays, 510, 500, nil)
		b.expect(leaves, 510, 500, context.DeadlineExceeded)
		b.expectPasses("[[1] [2 3 3 3 3]]")
	})
}

func TestAFailedSharedPassFailsOnlyItsCulprit(t *testing.T) {
	withQueue(t, Config{}, func(t *testing.T, b rig) {
		b.start(t.Context(), rowsOf(1, 1, 10))
		before := b.start(t.Context(), rowsOf(2, 1, 10))
		culprit := b.start(t.Context(), rowsOf(poison, 1, 10))
		after := b.start(t.Context(), rowsOf(3, 1, 10))
		b.expect(before, 50, 40, nil)
		b.expect(after, 70, 40, nil)
		if got := <-culprit; got.err == nil {
			t.Error("the bad row was answered")
		}
	})
}

func TestAFixedLimitRefusesAtOnceAndLetsOneLargeRequestWaitBesideTheRest(t *testing.T) {
	withQueue(t, Config{Limit: 1000}, func(t *testing.T, b rig) {
		b.start(t.Context(), rowsOf(1, 1, 5000))
		b.expect(b.start(t.Context(), rowsOf(2, 1, 5000)), 0, 0, ErrFull)
		b.start(t.Context(), rowsOf(3, 1, 400))
		b.start(t.Context(), rowsOf(4, 1, 400))
		b.expect(b.start(t.Context(), rowsOf(5, 1, 400)), 0, 0, ErrFull)
		b.start(t.Context(), rowsOf(6, 1, 200))
		b.expectPasses("[[1] [3] [4] [6]]")
		b.expect(b.start(t.Context(), rowsOf(7, 1, 5000)), 5000, 5000, nil)
	})
}

func TestStatusGivesTheWaitAndTheLimitAtTheMeasuredSpeed(t *testing.T) {
	withQueue(t, Config{}, func(t *testing.T, b rig) {
		done := b.start(t.Context(), rowsOf(1, 4, 500))
		time.Sleep(700 * time.Millisecond)
		// Five seconds are 5,000 tokens in rows of 500, and 500/8192 more in short ones.
		want := Status{Requests: 1, Tokens: 1500, Limit: 5305, Wait: 1300 * time.Millisecond}
		got := b.queue.Status()
		got.Wait = got.Wait.Round(time.Millisecond)
		if got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
		<-done
	})
}

func TestBackgroundWorkGivesWayAndIsRefusedUnderLoad(t *testing.T) {
	withQueue(t, Config{}, func(t *testing.T, b rig) {
		b.device.operation = 10 * time.Millisecond
		work := Work{Model: b.device, Priority: Background, Rows: rowsOf(1, 1, 100)}
		background := b.startWork(t.Context(), work)
		time.Sleep(45 * time.Millisecond)
		caller := b.start(t.Context(), rowsOf(2, 1, 2000))
		b.expect(b.startWork(t.Context(), work), 0, 0, ErrFull)
		b.expect(caller, 5+2000, 2000, nil)
		b.expect(background, 100+2000, 100, nil)
	})
}

func TestWorkThatWouldMissItsDeadlineIsRefusedUnlessTheDeviceIsIdle(t *testing.T) {
	withQueue(t, Config{}, func(t *testing.T, b rig) {
		within := func(d time.Duration) <-chan outcome {
			return b.startWork(t.Context(), Work{Model: b.device, Deadline: time.Now().Add(d), Rows: rowsOf(1, 1, 500)})
		}
		first := within(100 * time.Millisecond)
		b.expect(within(900*time.Millisecond), 0, 0, ErrFull)
		b.expect(within(1100*time.Millisecond), 1000, 500, nil)
		b.expect(first, 500, 500, nil)
	})
}

func TestThreeLongJobsOfOneSizeWaitInOrderAndAnotherSizeRunsBetweenThem(t *testing.T) {
	withQueue(t, Config{}, func(t *testing.T, b rig) {
		var all []<-chan outcome
		for range maxLongJobs {
			all = append(all, b.start(t.Context(), rowsOf(1, 400, 500)))
		}
		b.expect(b.start(t.Context(), rowsOf(1, 400, 500)), 0, 0, ErrFull)
		b.expect(b.start(t.Context(), rowsOf(2, 24, 500)), 24_000, 12_000, nil)
		for i, done := range all {
			b.expect(done, 12_000+(i+1)*200_000, 200_000, nil)
		}
	})
}

func TestAJobThatProvesFarSlowerThanPredictedStopsHoldingUpTheLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newRig(t, Config{}, &simulated{operation: 100 * time.Millisecond})
		unmeasured := b.start(t.Context(), rowsOf(1, 1, 15_000))
		if got := <-b.start(t.Context(), rowsOf(2, 1, 5000)); got.err != nil || got.took >= 15*time.Second {
			t.Errorf("the job behind it ended with %+v", got)
		}
		b.expect(unmeasured, 20_000, 15_000, nil)
	})
}

func TestTheQueueKeepsNothingOfAForgottenModel(t *testing.T) {
	withQueue(t, Config{}, func(t *testing.T, b rig) {
		running := b.start(t.Context(), rowsOf(1, 1, 100))
		b.queue.Forget(b.device)
		b.expect(running, 100, 100, nil)
		if len(b.queue.speeds) > 0 {
			t.Error("its speed is still there")
		}
	})
}

func TestEveryJobEndsWithItsOwnOutcome(t *testing.T) {
	for seed := range uint64(10) {
		withQueue(t, Config{Limit: int(seed%2) * 20000, Packs: seed%3 == 0}, func(t *testing.T, b rig) {
			b.device.operation = 100 * time.Millisecond
			var clients sync.WaitGroup
			for client := range int32(32) {
				clients.Go(func() {
					random := rand.New(rand.NewPCG(seed, uint64(client)))
					for request := range int32(10) {
						var rows []model.Row
						for row := range 1 + random.Int32N(6) {
							rows = append(rows, rowsOf(client*1000+request*10+row, 1, 1+random.IntN(8<<random.IntN(11)))...)
						}
						bad := random.IntN(10) == 0
						if bad {
							rows = append(rows, rowsOf(poison, 1, 5)...)
						}
						ctx, leave := context.WithTimeout(t.Context(), time.Duration(random.IntN(30000))*time.Millisecond)
						work := Work{Model: b.device, Rows: rows, Priority: Priority(random.IntN(3))}
						err := b.runWork(ctx, work, 1+random.IntN(len(rows))).err
						left := ctx.Err() != nil && errors.Is(err, ctx.Err())
						leave()
						if !left && !errors.Is(err, ErrFull) && bad != (err != nil) {
							t.Errorf("seed %d: a request with bad=%v ended with %v", seed, bad, err)
						}
					}
				})
			}
			clients.Wait()
			q := b.queue
			if synctest.Wait(); q.Status().Requests > 0 || q.running != nil || len(q.preempted) > 0 {
				t.Errorf("seed %d: the queue is left with %+v", seed, q.Status())
			}
		})
	}
}
