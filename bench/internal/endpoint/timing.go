package endpoint

import (
	"net/http"
	"strconv"
	"strings"

	"gavel/bench/internal/record"
)

// serverTime returns the milliseconds of tokenising plus inference, and where
// they were found. Figures that include waiting, such as kev.serve's "app"
// metric, are not used.
func serverTime(body tree, header http.Header) (*float64, string) {
	if ms := sum(body.at("x_timing", "tokenize_ms").number(), body.at("x_timing", "inference_ms").number()); ms != nil {
		return ms, "x_timing"
	}
	if ms := metric(header, "inference"); ms != nil {
		// laya-serve has no "tokenize": its "inference" includes that.
		if both := sum(metric(header, "tokenize"), ms); both != nil {
			ms = both
		}
		return ms, "Server-Timing"
	}
	if ms := parseMillis(header.Get("X-Inference-Time-Ms")); ms != nil {
		return ms, "X-Inference-Time-Ms"
	}
	if ms := body.at("latency_ms").number(); ms != nil {
		return ms, record.ClockWithoutTokenising
	}
	return nil, ""
}

// metric returns the duration of one entry of Server-Timing.
func metric(header http.Header, name string) *float64 {
	for entry := range strings.SplitSeq(strings.Join(header.Values("Server-Timing"), ","), ",") {
		parts := strings.Split(entry, ";")
		if !strings.EqualFold(strings.TrimSpace(parts[0]), name) {
			continue
		}
		for _, parameter := range parts[1:] {
			if key, value, _ := strings.Cut(parameter, "="); strings.EqualFold(strings.TrimSpace(key), "dur") {
				return parseMillis(value)
			}
		}
	}
	return nil
}

func parseMillis(text string) *float64 {
	ms, err := strconv.ParseFloat(strings.Trim(text, ` "`), 64)
	if err != nil {
		return nil
	}
	return tree{ms}.number()
}

func sum(a, b *float64) *float64 {
	if a == nil || b == nil {
		return nil
	}
	return new(*a + *b)
}
