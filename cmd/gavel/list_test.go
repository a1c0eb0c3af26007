package main

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gavel/internal/machine"
	"gavel/internal/testutil"
	"gavel/model/catalog"
	"gavel/model/parity"
	"gavel/model/tiny"
	"gavel/weights/prepared"
)

// prepare stores an entry of 10 kB where Open would for a spec. It stores nothing for a tiny model.
func (h *localHub) prepare(t *testing.T, spec string) {
	m := testutil.Must(catalog.Open(t.Context(), spec, catalog.Options{Device: "cpu"}))
	defer m.Close()
	cache := new(prepared.Content).OpenCache(h.prepared, m.Info().Source, m.Info().Revision, "", testutil.Check)
	cache.Remember("weights", strings.Repeat("x", 9_930)) // The entry has 10,000 bytes.
}

func (h *localHub) publishLayas() {
	h.publish("convaiinnovations/laya", tiny.Dir("laya-english"))
	h.publish("convaiinnovations/laya/typed-decisions", tiny.Dir("laya-english"))
	h.publish("convaiinnovations/laya/multilingual", tiny.Dir("laya-multilingual"))
}

// checkpointSize adds up a tiny checkpoint's files, less its recording and any others named.
func checkpointSize(name string, unused ...string) (size int64) {
	sizes := filesIn(tiny.Dir(name))
	for _, file := range append(unused, parity.Expected) {
		delete(sizes, file)
	}
	for _, bytes := range sizes {
		size += bytes
	}
	return size
}

func TestListShowsWhatIsCachedWithNoNetwork(t *testing.T) {
	h := newLocalHub(t)
	h.publishLayas()
	h.publishKev("jaredpalmer/kev-4b")
	h.put("me/broken/rl_agent_config.json", []byte(`{"option_layout": "diagonal"}`))
	h.misbehave(http.MethodGet, sendStatus(403))
	runGavel(t, "", "pull", "me/laya@old").expectFailure(t)
	runGavel(t, "", "pull", "me/broken").expectFailure(t)
	succeed(t, "pull", "laya", "laya-multilingual", "kev-4b", "me/laya", "laya@"+mainCommit)
	for _, spec := range []string{"laya", "me/laya", tinyLaya} {
		h.prepare(t, spec)
	}
	h.seen()
	english := machine.Size(checkpointSize("laya-english"))
	got := succeed(t, "list")
	expectReport(t, got,
		" laya cached "+english+" 10.0 kB ", " me/laya cached "+english+" 10.0 kB ", " laya@11111111 cached "+english+" - ",
		" laya-multilingual cached "+machine.Size(checkpointSize("laya-multilingual"))+" - ",
		" kev-4b cached "+machine.Size(checkpointSize("kev-qwen3", "tokenizer_config.json"))+" - ",
		" laya-typed remote 846 MB+ - ", " me/laya@old partial ", " me/broken unusable ", "option_layout", " Apache-2.0 laya-multilingual ", "other models: 10.0 kB")
	if requests, _ := h.seen(); requests > 0 || strings.Contains(got, "me/base") {
		t.Errorf("made %d requests, and printed %s", requests, got)
	}
}

func TestNamesStayTextOnTheTerminal(t *testing.T) {
	h := newLocalHub(t)
	const name = "red\x1b[31m\tx"
	folder := filepath.Join(h.cache, "models--me--"+name, "snapshots", mainCommit)
	testutil.Check(os.CopyFS(folder, os.DirFS(tinyLaya)))
	for _, args := range [][]string{{"list"}, {"rm", folder}, {"rm", "me/" + name}, {"pull", folder}} {
		if got := runGavel(t, "", args...); strings.Contains(got.stdout+got.stderr, "\x1b") || !strings.Contains(got.stdout+got.stderr, `red\x1b[31m\tx`) {
			t.Errorf("%q gave %q and %q", args, got.stdout, got.stderr)
		}
	}
}
