package serve

import (
	"io"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"gavel/model"
)

func TestEachLimitAdmitsItsValueAndRefusesOneMore(t *testing.T) {
	const noul = `{"type": "noul", "instructions": "?"}`
	zeros := func(count int) string { return `"state": 0, "x": [` + strings.Repeat("0,", count-1) + "0]" }
	for _, c := range []struct {
		limits           Limits
		at, past, reason string
	}{
		{Limits{Depth: 4}, work("1x1", `"x": [[["[\"[["]]]`), work("1x1", `"x": [[["\\", []]]]`), "more than 4 deep"},
		{Limits{Questions: 1}, work("1x1"), work("1x1", `"questions": {"a": `+noul+`, "b": `+noul+`}`), "2 answers, and the limit is 1; split it, or raise --max-questions"},
		{Limits{TextBytes: len("1x1" + "Late?" + "false" + "true")}, work("1x1"), work("1x10"), "18 bytes of text, and the limit is 17"},
		{Limits{}, work("1x1", zeros(131072-8)), work("1x1", zeros(131072-7)), "131073 entries, and the limit is 131072"},
		{Limits{RowTokens: 100}, work("60+5x40"), work("61+5x40"), "101 tokens, and the limit is 100"},
		{Limits{RequestTokens: 1000}, work("500+5x100"), work("501+5x100"), "1001 tokens, and the limit is 1000; split the request, or raise --max-request-tokens"},
	} {
		synctest.Test(t, func(t *testing.T) {
			m := &simulated{}
			s := newServer(t, Config{Limits: c.limits}, m)
			expect(t, post(s, c.past), 400, c.reason)
			if m.history() != "[]" {
				t.Errorf("%s reached the device", c.past)
			}
			expect(t, post(s, c.at), 200, "answers")
		})
	}
}

func TestTotalWorkAddsUpOverRoundsAndStates(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := &simulated{}
		s := newServer(t, Config{Limits: Limits{RequestTokens: 100}}, m)
		expect(t, postBatch(s, batchOf(`"1x60", "1x41"`)), 400, "max_tokens_exceeded")
		expect(t, post(s, work("1x60 2x30")), 400, "120 tokens")
		if got := m.history(); got != "[[1]]" {
			t.Errorf("the passes were %s", got)
		}
	})
}

func TestTextIsBoundedBeforeTheModelSeesIt(t *testing.T) {
	var got *model.Request
	s := newServer(t, Config{Limits: Limits{TextBytes: 100, RequestTokens: 77}}, &fake{name: "m", onAnswer: func(r *model.Request) error { got = r; return nil }})
	long := strings.Repeat("x", 100)
	for _, field := range []string{
		`"state": {"` + long + `": null}`,
		`"state": [` + strings.Repeat("null,", 50) + `null]`,
		`"questions": {"q": {"type": "choice", "criteria": ["` + long + `"]}}`,
		`"questions": {"q": {"type": "score", "criteria": [["` + long + `"]]}}`,
		`"questions": {"q": {"type": "noul", "instructions": "?", "labels": {"true": "` + long + `", "false": "no"}}}`,
	} {
		if expect(t, post(s, body(field)), 400, "--max-text-bytes"); got != nil {
			t.Fatalf("the model saw %s", field)
		}
	}
	if expect(t, post(s, body()), 200, "answers"); got.MaxTokens != 77 {
		t.Errorf("the model was told of a limit of %d tokens", got.MaxTokens)
	}
}

// exchange sends text as it is, and returns all that comes back until the server hangs up.
func rawExchange(t *testing.T, address, text string) string {
	t.Helper()
	connection, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	defer connection.Close()
	if err := connection.SetDeadline(time.Now().Add(30 * time.Second)); err != nil {
		t.Fatal(err)
	}
	if _, err := io.WriteString(connection, text); err != nil {
		t.Fatal(err)
	}
	reply, err := io.ReadAll(connection)
	if err != nil {
		t.Fatal(err)
	}
	return string(reply)
}

func TestSlowClientsAreCutOff(t *testing.T) {
	const start = "POST /v1/systemone HTTP/1.1\r\nHost: localhost\r\n"
	s := newServer(t, Config{Limits: Limits{HeaderTime: 20 * time.Millisecond, ReadTime: time.Hour}}, &fake{name: "m"})
	if got := rawExchange(t, serveOn(t, s, "127.0.0.1"), start); got != "" {
		t.Errorf("unfinished headers got %q", got)
	}
	s = newServer(t, Config{Limits: Limits{ReadTime: time.Second}}, &fake{name: "m"})
	if got := rawExchange(t, serveOn(t, s, "127.0.0.1"), start+"Content-Length: 99\r\n\r\n{"); !strings.HasPrefix(got, "HTTP/1.1 408") {
		t.Errorf("an unfinished body got %q", got)
	}
}
