package serve

import (
	"net/http/httptest"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"gavel/internal/testutil"
	"gavel/serve/internal/queue"
)

func TestOverloadIsRetryableAndSparesAnAdmittedRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t, Config{Limits: Limits{QueueTokens: 1000}}, &simulated{})
		replies := make(chan *httptest.ResponseRecorder, 4)
		for _, rounds := range []string{"1x10 1x900", "1x900", "1x400", "1x200"} {
			go func() { replies <- post(s, work(rounds)) }()
			synctest.Wait()
		}
		refused := post(s, work("1x900"))
		expect(t, refused, 529, `{"detail":{"error_type":"system_overloaded"`)
		if refused.Header().Get("Retry-After") != "1" {
			t.Errorf("the refusal has the headers %v", refused.Header())
		}
		for range cap(replies) {
			expect(t, <-replies, 200, "answers")
		}
	})
}

func TestEachDeviceHasItsOwnQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t, Config{}, &simulated{name: "a"}, &simulated{name: "b"}, &simulated{name: "c", device: "cuda"})
		var clients sync.WaitGroup
		for i, waited := range []string{"0", "10", "20", "0"} {
			clients.Go(func() {
				expect(t, post(s, work("1x10", `"model": "`+"aabc"[i:i+1]+`"`)), 200, `"queue_ms":`+waited+`.000,"tokenize_ms":0.000,"inference_ms":10.000`)
			})
			synctest.Wait()
		}
		clients.Wait()
	})
}

func TestAPanicInASharedPassFailsOnlyItsCulprit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newServer(t, Config{}, &simulated{}).models.Load().byName["m"]
		var clients sync.WaitGroup
		for _, mark := range []int32{1, 2, bomb, 3} {
			clients.Go(func() {
				rows := rowsOf(mark, 1, 10)
				job := testutil.Must(m.queue.Admit(queue.Work{Model: m, Rows: rows}))
				defer job.End()
				if _, _, err := job.Run(t.Context(), rows); (err != nil) != (mark == bomb) {
					t.Errorf("the row marked %d ended with %v", mark, err)
				}
			})
			synctest.Wait()
		}
		clients.Wait()
	})
}

func TestTheFairShareGoesByTheKeysNameThoughAllHaveOneAddress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t, Config{Keys: []Key{{Name: "a", Secret: "a"}, {Name: "b", Secret: "b"}}}, &simulated{})
		as := func(key string) *httptest.ResponseRecorder {
			return post(s, work("1x500"), "Authorization: Bearer "+key)
		}
		expect(t, as("a"), 200, "answers") // The queue learns the speed.
		var flood sync.WaitGroup
		for range 20 {
			flood.Go(func() { as("a") })
		}
		time.Sleep(1200 * time.Millisecond)
		expect(t, as("a"), 529, "system_overloaded")
		expect(t, as("b"), 200, "answers")
		flood.Wait()
	})
}
