package serve

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"gavel/internal/testutil"
	"gavel/model"
)

func TestAReloadFailsNoRequestMixesNoModelsAndOutwaitsTheOldOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const generations = 10
		var closed [generations]atomic.Bool
		generation := func(n int) model.Model {
			return &fake{name: "m", fingerprint: fmt.Sprint(n), usage: model.Usage{InputTokens: n}, onRun: func() {
				time.Sleep(time.Millisecond)
				if closed[n].Load() {
					t.Errorf("model %d ran after Load had replaced it", n)
				}
			}}
		}
		s := newServer(t, Config{}, generation(0))
		var stop atomic.Bool
		var callers sync.WaitGroup
		for range 4 {
			callers.Go(func() {
				for !stop.Load() {
					response := postBatch(s, batchOf("1, 2, 3", threeTypes, `"batch_size": 1`))
					var n int
					_, _ = fmt.Sscan(response.Header().Get(fingerprintHeader), &n)
					expect(t, response, 200, fmt.Sprintf(`"total_usage":{"input_tokens":%d,`, 3*n))
				}
			})
		}
		for n := 1; n < generations; n++ {
			time.Sleep(15 * time.Millisecond)
			testutil.Check(s.Load(t.Context(), generation(n)))
			closed[n-1].Store(true)
		}
		stop.Store(true)
		callers.Wait()
		expect(t, get(s, "/v1/models"), 200, `"x_fingerprint":"9"`)
	})
}

func TestModelsThatCannotServeLeaveTheOldOnes(t *testing.T) {
	good := withThresholds(&fake{name: "old"}, false, map[string]float64{"sure": 0.5})
	s := newServer(t, fallsBackTo(picksFirst, 0), good)
	broken := &fake{name: "broken", onAnswer: func(*model.Request) error { return errors.New("broken") }}
	for _, bad := range []model.Model{&fake{name: "no thresholds"}, fitted{broken, good.fit}} {
		if s.Load(t.Context(), bad) == nil {
			t.Errorf("%s was loaded", bad.Info().Name)
		}
		expect(t, post(s, body()), 200, `{"model":"old"`)
	}
}
