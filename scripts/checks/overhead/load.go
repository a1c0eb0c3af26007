package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

var client = &http.Client{Timeout: time.Minute, Transport: &http.Transport{MaxIdleConnsPerHost: 1024}}

func post(url string, body []byte) ([]byte, error) {
	response, err := client.Post(url+"/v1/systemone", "application/json", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", response.Status, reply)
	}
	return reply, err
}

// sample is the requests of one round or more.
type sample struct {
	waits []time.Duration
	took  time.Duration
}

func (s sample) rate() float64 { return float64(len(s.waits)) / s.took.Seconds() }

func (s sample) median() time.Duration {
	return slices.Sorted(slices.Values(s.waits))[len(s.waits)/2].Round(time.Microsecond)
}

func pooled(samples []sample) (all sample) {
	for _, s := range samples {
		all.waits = append(all.waits, s.waits...)
		all.took += s.took
	}
	return all
}

// takeTurns loads two servers in the order ABBA, so that a drift favours neither.
func takeTurns(a, b string, request []byte, callers int) (ofA, ofB []sample, _ error) {
	samples := map[string][]sample{}
	order := []string{a, b}
	for range *rounds {
		for _, url := range order {
			s, err := runRound(url, request, callers)
			if err != nil {
				return nil, nil, err
			}
			samples[url] = append(samples[url], s)
		}
		slices.Reverse(order)
	}
	return samples[a], samples[b], nil
}

// runRound has each caller send its next request as soon as it has its reply.
func runRound(url string, request []byte, callers int) (sample, error) {
	start := time.Now()
	waits := make([][]time.Duration, callers)
	var group errgroup.Group
	for i := range waits {
		group.Go(func() error {
			for len(waits[i]) == 0 || time.Since(start) < *round {
				sent := time.Now()
				if _, err := post(url, request); err != nil {
					return err
				}
				waits[i] = append(waits[i], time.Since(sent))
			}
			return nil
		})
	}
	err := group.Wait()
	return sample{slices.Concat(waits...), time.Since(start)}, err
}
