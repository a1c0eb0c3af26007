package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

func TestCalibrateReadsALogAndSpeaksOfAgreement(t *testing.T) {
	call := func(id, state, choice, more string) string {
		const question = `{"type":"choice","instructions":"Who?","criteria":["billing","shipping"]}`
		return fmt.Sprintf(`{"request":{"state":%q,"questions":{%q:%s}},"response":{"answers":{%q:{"choice":%q}}%s}}`+"\n",
			state, id, strings.Replace(question, "Who", id, 1), id, choice, more)
	}
	own := strings.Repeat(call("team", "Mine.", "billing", `,"x_timing":{}`), 50)
	log := own + call("once", "Hello.", "billing", "") + call("team", strings.Repeat("word ", 9000), "billing", "")
	for i := range 60 {
		for id, answers := range map[string][]string{"team": {"billing", "shipping"}, "desk": {"shipping", "billing"}} {
			log += call(id, "I was charged twice.", answers[i/42], "")
		}
	}
	args := []string{"calibrate", tinyLaya, "-", "--precision", "fp32", "--out", filepath.Join(t.TempDir(), "out.json")}
	got := runGavel(t, log, args...)
	expectReport(t, got.stdout, "Question team", "Question desk", "Agreement on the 30 held out", "for 95% agreement",
		"1 question(s) with too few calls or options to fit: once", "1 call(s) that are too long")
	expectReport(t, got.stderr, "Left out 50 answer(s)")
	if got.status != 0 || strings.Contains(got.stdout, "Right on") {
		t.Errorf("got %+v", got)
	}
	runGavel(t, own, args...).expectFailure(t, "local model's own", "--shadow")
}
