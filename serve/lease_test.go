package serve

import (
	"fmt"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"gavel/model"
)

func allocatedBy(do func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	do()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}

func repeated(item string, count int) string { return strings.Repeat(item+",", count-1) + item }

// numbered joins count items, in each of which format has one number.
func numbered(format string, count int) string {
	items := make([]string, count)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(items, ",")
}

func TestAReplyThatWouldRepeatALongIDIsRefusedBeforeItIsBuilt(t *testing.T) {
	s := newServer(t, Config{}, &fake{name: "m", onRun: func() { t.Error("the device ran") }})
	request := batchOf(repeated("1", 1000), `"questions": {"`+strings.Repeat("a", 1<<20)+`": {"type": "noul", "instructions": "?"}}`)
	if took := allocatedBy(func() { expect(t, postBatch(s, request), 400, "--max-reply-bytes") }); took > 32<<20 {
		t.Errorf("refusing it took %d MiB", took>>20)
	}
}

func TestNoReplyIsLargerThanWasCounted(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		text := func() string {
			return strings.Repeat(rapid.StringMatching("[a\"\\\\\x01\n<&\u2028é\x7f]{1,4}").Draw(r, "text"), rapid.IntRange(1, 3000).Draw(r, "times"))
		}
		q := model.Question{ID: text(), Type: rapid.SampledFrom([]model.Type{model.Choice, model.Score}).Draw(r, "type")}
		for range rapid.IntRange(1, 5).Draw(r, "options") {
			q.Options = append(q.Options, model.Option{Label: text(), Description: model.Value{Kind: model.Array, Items: []model.Value{model.Text(text())}}})
		}
		answer, err := model.NewAnswer(q, make([]float32, len(q.Options)), 1)
		if err != nil {
			r.Fatal(err)
		}
		ids := []string{q.ID}
		reply := Reply{MinConfidence: model.Thresholds{"default": 1}, FallbackErrors: map[string]string{q.ID: oneLine(text())}}
		reply.Answers, reply.Usage = []model.Answer{answer}, model.Usage{Widened: ids, Windowed: ids, Narrowed: ids}
		var size inputSize
		size.add(&model.Request{Questions: []model.Question{q}}, 1)
		if written, err := reply.MarshalJSON(); err != nil || len(written) > size.reply {
			r.Fatalf("%d bytes were counted and %d written, with the error %v", size.reply, len(written), err)
		}
	})
}

func TestBodiesThatExpandShareBoundedMemory(t *testing.T) {
	for _, encoding := range []string{"gzip", "zstd"} {
		const limit, budget, clients = 1 << 20, 16 << 20, 60
		packed := compressed(t, encoding, padded(limit))
		synctest.Test(t, func(t *testing.T) {
			finish := make(chan struct{})
			s := newServer(t, Config{Limits: Limits{BodyBytes: limit, RequestMemory: budget}}, &fake{name: "m", onRun: func() { <-finish }})
			replies := make(chan *httptest.ResponseRecorder, clients)
			for range clients {
				go func() { replies <- post(s, packed, "Content-Encoding: "+encoding) }()
				synctest.Wait()
			}
			if waiting := clients - len(replies); waiting == 0 || waiting*limit > budget {
				t.Errorf("%d bodies are held", waiting)
			}
			expect(t, <-replies, 529, "memory for requests")
			go func() { replies <- post(s, body()) }()
			if synctest.Wait(); s.queues["cpu"].Status().Requests != clients-len(replies) {
				t.Error("a small request found no room")
			}
			close(finish)
			for range clients {
				<-replies
			}
			if s.memory.Used() != 0 {
				t.Errorf("%d bytes were never given back", s.memory.Used())
			}
		})
	}
}

func TestALargeRequestIsRefusedSoonWhileAnotherIsPreparedAndASmallOneGoesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t, Config{}, &fake{name: "m", onAnswer: func(r *model.Request) error {
			if len(r.State.Text) > largeRequest/perTokenizedByte {
				time.Sleep(time.Second) // tokenizing
			}
			return nil
		}})
		large := work(strings.Repeat("a", 500_000))
		for range max(1, runtime.GOMAXPROCS(0)/2) {
			go post(s, large)
			synctest.Wait()
		}
		start := time.Now()
		expect(t, post(s, large), 529, "large requests")
		expect(t, post(s, body()), 200, "answers")
		expect(t, post(s, work(strings.Repeat("a", 40_000))), 200, "answers")
		if took := time.Since(start); took > 100*time.Millisecond {
			t.Errorf("they took %v", took)
		}
		time.Sleep(time.Second)
	})
}

func TestABatchIsAdmittedWholeWhateverItsBatchSize(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := &simulated{}
		s := newServer(t, Config{Limits: Limits{QueueTokens: 1000}}, m)
		batch, admitted := batchOf(repeated(`"1x100"`, 20), `"batch_size": 1`), make(chan *httptest.ResponseRecorder)
		go func() { admitted <- postBatch(s, batch) }()
		synctest.Wait()
		expect(t, get(s, "/metrics"), 200, `gavel_queue_tokens{device="cpu"} 2000`)
		expect(t, postBatch(s, batch), 529, "system_overloaded")
		expect(t, <-admitted, 200, `"total_usage":{"input_tokens":2000`)

		expect(t, postBatch(s, batchOf(`"1x10", "1x131072"`, `"batch_size": 1`)), 400, "max_tokens_exceeded")
		if len(m.passes) != 20 {
			t.Errorf("refused batches were computed: %s", m.history())
		}
	})
}

func TestTheWarmUpTeachesTheQueueItsSpeed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t, Config{})
		if err := s.Load(t.Context(), &byWords{}); err != nil {
			t.Fatal(err)
		}
		replies := make(chan *httptest.ResponseRecorder)
		for range 1000 {
			go func() { replies <- post(s, work(strings.Repeat("word ", 100))) }()
		}
		start, answered := time.Now(), 0
		for range 1000 {
			if (<-replies).Code == 200 {
				answered++
			}
		}
		if took := time.Since(start); took > 10*time.Second || answered < 20 {
			t.Errorf("%d were answered in %v", answered, took)
		}
	})
}

func TestMemoryGrowsNoFasterThanTheRequest(t *testing.T) {
	s := newServer(t, Config{}, &fake{name: "m"})
	for name, request := range map[string]func(n int) string{
		"states": func(n int) string { return batchOf(repeated(`"hi"`, n)) },
		"questions": func(n int) string {
			return batchOf("1", `"questions": {`+numbered(`"q%d": {"type": "noul", "instructions": "?"}`, n)+"}")
		},
		"options": func(n int) string {
			return batchOf("1", `"questions": {"q": {"type": "choice", "criteria": [`+numbered(`"o%d"`, n/4)+"]}}")
		},
		"fields": func(n int) string { return batchOf("{" + numbered(`"f%d": 1`, 50*n) + "}") },
		"text":   func(n int) string { return batchOf(`"` + strings.Repeat("word ", 200*n) + `"`) },
	} {
		cost := func(n int) int {
			text := request(n)
			return allocatedBy(func() { expect(t, postBatch(s, text), 200, "results") })
		}
		// Slices that grow by steps overshoot by up to twice; a square would be a hundred times.
		if usual, tenfold := cost(100), cost(1000); tenfold > 20*usual {
			t.Errorf("ten times the %s took %d bytes, against %d", name, tenfold, usual)
		}
	}
}
