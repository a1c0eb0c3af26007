package retry

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestWaitsDoubleUpToAMinuteUnlessTheServerAsks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var waits []float64
		last := time.Now()
		err := Do(t.Context(), func(retries int) (bool, time.Duration) {
			waits = append(waits, time.Since(last).Seconds())
			last = time.Now()
			if retries == 2 {
				return true, 90 * time.Second
			}
			return retries < 9, 0
		})
		if want := []float64{0, 0.5, 1, 90, 4, 8, 16, 32, 60, 60}; err != nil || !slices.Equal(waits, want) {
			t.Errorf("waited %v and got %v, want %v", waits, err, want)
		}
	})
}

func TestACancelEndsAWait(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	err := Do(ctx, func(int) (bool, time.Duration) {
		cancel()
		return true, time.Hour
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for text, want := range map[string]time.Duration{
			"3": 3 * time.Second, "0.25": time.Second / 4, "": 0, "-1": 0, "NaN": 0, "soon": 0,
			time.Now().Add(time.Minute).UTC().Format(http.TimeFormat):  time.Minute,
			time.Now().Add(-time.Minute).UTC().Format(http.TimeFormat): 0,
		} {
			if got := After(http.Header{"Retry-After": {text}}); got != want {
				t.Errorf("%q gave %v, want %v", text, got, want)
			}
		}
	})
}
