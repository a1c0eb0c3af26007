package endpoint

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"

	"gavel/model"
)

// serverTime returns the milliseconds of tokenising plus inference, and where
// they were found. Figures that include waiting, such as an "app"
// metric, are not used.
func serverTime(body model.Value, header http.Header) (*float64, string) {
	inBody := sum(number(body, "x_timing", "tokenize_ms"), number(body, "x_timing", "inference_ms"))
	if inBody != nil {
		return inBody, "x_timing"
	}
	if ms := metric(header, "inference"); ms != nil {
		// Where there is no "tokenize", "inference" includes that.
		return cmp.Or(sum(metric(header, "tokenize"), ms), ms), "Server-Timing"
	}
	if ms := parseNumber(header.Get("X-Inference-Time-Ms")); ms != nil {
		return ms, "X-Inference-Time-Ms"
	}
	if ms := number(body, "latency_ms"); ms != nil {
		return ms, ClockWithoutTokenising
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
			key, value, _ := strings.Cut(parameter, "=")
			if strings.EqualFold(strings.TrimSpace(key), "dur") {
				return parseNumber(value)
			}
		}
	}
	return nil
}

func parseNumber(text string) *float64 {
	number, err := strconv.ParseFloat(strings.Trim(text, ` "`), 64)
	if err == nil && number >= 0 && number < 1e15 {
		return &number
	}
	return nil
}

func sum(a, b *float64) *float64 {
	if a == nil || b == nil {
		return nil
	}
	return new(*a + *b)
}
