package main

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

const bodyLimit = 4 << 20

func gzipped(c call) call {
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	_, _ = writer.Write([]byte(c.body)) // A buffer takes everything.
	writer.Close()
	c.body = out.String()
	c.encoding = "gzip"
	return c
}

func zstdPacked(c call) call {
	c.body = string(zstd.EncodeTo(nil, []byte(c.body)))
	c.encoding = "zstd"
	return c
}

// barrage is a number of calls at once, repeated.
type barrage struct {
	name  string
	call  call
	count int
	every time.Duration
}

func barrages() []barrage {
	words := func(count int) string { return `"` + strings.Repeat("late ", count) + `"` }
	longID := newBatch(1000, 1, `{"`+strings.Repeat("a", 1<<20)+`": {"type": "noul", "instructions": "?"}}`)
	expanding := callOf(words(200_000), questions(0, 1)+strings.Repeat(" ", 3<<20))
	manyRows := callOf(words(100_000), questions(0, 1000)+`, "orders": 16, "overflow": "windows"`)
	manyEntries := callOf("["+strings.Repeat("0,", 130_000)+"0]", "{}")
	oneByOne := newBatch(1000, 30, questions(0, 1)+`, "batch_size": 1`)
	return []barrage{
		{"a long id for 1,000 states", gzipped(longID), 1, 3 * time.Second},
		{"300 small bodies that expand", zstdPacked(expanding), 300, 17 * time.Second},
		{"millions of rows", gzipped(manyRows), 4, 5 * time.Second},
		{"130,000 entries", manyEntries, 4, 7 * time.Second},
		{"batches of 1,000, one at a time", oneByOne, 8, 11 * time.Second},
	}
}

// misbehave starts the clients that send barrages, each of which hangs up at the next, and returns their tallies.
func (s *soak) misbehave(ctx context.Context, clients *sync.WaitGroup) (all []*tally) {
	for _, b := range barrages() {
		got := &tally{name: b.name, invalid: true}
		all = append(all, got)
		clients.Go(func() {
			every(ctx, b.every, b.count, func(ctx context.Context) {
				x := s.server.send(ctx, b.call)
				if ctx.Err() == nil {
					_, err := x.reply()
					got.record(x, err)
				}
			})
		})
	}
	return all
}

// obstruct starts the clients that hold connections without using them.
func (s *soak) obstruct(ctx context.Context, clients *sync.WaitGroup) {
	upload := fmt.Sprintf("POST /v1/systemone HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n", bodyLimit)
	for text, count := range map[string]int{
		upload + strings.Repeat(" ", bodyLimit-1): 64,
		upload[:30]: 200,
		strings.Repeat("GET /openapi.json HTTP/1.1\r\nHost: localhost\r\n\r\n", 1000): 8,
	} {
		const period = 30 * time.Second
		sent := []byte(text)
		for i := range count {
			clients.Go(func() {
				sleep(ctx, 3*time.Second*time.Duration(i)/time.Duration(count))
				every(ctx, period, 1, func(ctx context.Context) { s.server.stall(ctx, sent) })
			})
		}
	}
}

// every makes count calls at the start of each period, with a context that ends with it.
func every(ctx context.Context, period time.Duration, count int, do func(context.Context)) {
	for ctx.Err() == nil {
		round, cancel := context.WithTimeout(ctx, period)
		var calls sync.WaitGroup
		for range count {
			calls.Go(func() { do(round) })
		}
		<-round.Done()
		cancel()
		calls.Wait()
	}
}
