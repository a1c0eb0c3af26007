package main

import (
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"gavel/internal/machine"
	"gavel/internal/testutil"
)

func (h *localHub) wantEmpty(t *testing.T) {
	t.Helper()
	repos, sources := testutil.Must(filepath.Glob(h.cache+"/models--*")), testutil.Must(filepath.Glob(h.prepared+"/*/*"))
	if len(repos)+len(sources) > 0 {
		t.Errorf("left %q and %q, with %v", repos, sources, filesIn(h.cache))
	}
}

func TestRmKeepsWhatARepositorysOtherCheckpointsUse(t *testing.T) {
	h := newLocalHub(t)
	h.publishLayas()
	for _, spec := range []string{"laya", "laya@" + layaCommit[:10], "laya-typed", "laya-multilingual"} {
		h.prepare(t, spec)
	}
	h.seen()
	expectReport(t, succeed(t, "rm", "laya"), "laya: freed 20.0 kB", "kept "+machine.Size(checkpointSize("laya-english"))+" files that another")
	expectReport(t, succeed(t, "list"), " laya remote ", "laya-typed cached "+machine.Size(checkpointSize("laya-english"))+" 10.0 kB")
	expectReport(t, succeed(t, "rm", "convaiinnovations/laya/multilingual@55cf4c4"), machine.Size(checkpointSize("laya-multilingual"))+" the checkpoint", "10.0 kB prepared")
	wantAnswerOffline(t, "laya-typed")
	succeed(t, "rm", "laya-typed")
	h.wantEmpty(t)
	if requests, _ := h.seen(); requests > 0 {
		t.Errorf("made %d requests", requests)
	}
}

func TestRmTakesOneRevisionHoweverItWasTyped(t *testing.T) {
	h := newLocalHub(t)
	for _, spec := range []string{"me/laya", "me/laya@v2", "me/laya@" + tagCommit} {
		h.prepare(t, spec)
	}
	expectReport(t, succeed(t, "rm", "me/laya"), "freed 10.0 kB", "kept")
	runGavel(t, "", "rm", "me/laya").expectFailure(t, "name one of me/laya@v2")
	if _, left := filesIn(h.cache)["models--me--laya/refs/main"]; left {
		t.Error("main still names the commit that was removed")
	}
	wantAnswerOffline(t, "me/laya@v2")
	expectReport(t, succeed(t, "rm", "me/laya@"+tagCommit[:7]), "20.0 kB prepared")
	h.wantEmpty(t)
}

func TestRmKeepsABaseWhileItIsNeeded(t *testing.T) {
	h := newLocalHub(t)
	h.publishKev("jaredpalmer/kev-4b")
	h.publishKev("me/kev")
	succeed(t, "pull", "kev-4b", "me/kev")
	runGavel(t, "", "rm", "me/base").expectFailure(t, "no decision model")
	expectReport(t, succeed(t, "rm", "kev-4b"), "the base me/base, which me/kev needs")
	wantAnswerOffline(t, "me/kev")
	succeed(t, "rm", "me/kev")
	h.wantEmpty(t)

	succeed(t, "pull", "me/kev")
	base := filepath.Join(h.cache, "models--me--base")
	testutil.Check(os.WriteFile(filepath.Join(base, "snapshots", mainCommit, "vocab.json"), nil, 0o644))
	before := filesIn(base)
	expectReport(t, succeed(t, "rm", "me/kev"), "another program may use")
	if !maps.Equal(filesIn(base), before) {
		t.Error("a base that another program downloaded was changed")
	}
}

func TestRmTakesAnUnfinishedDownloadUnlessItMayBeAnothers(t *testing.T) {
	h := newLocalHub(t)
	h.publishLayas()
	succeed(t, "pull", "laya-multilingual")
	h.misbehave(http.MethodGet, sendStart, sendStatus(403))
	runGavel(t, "", "pull", "laya").expectFailure(t)
	succeed(t, "rm", "laya-multilingual")
	if partial := testutil.Must(filepath.Glob(h.cache + "/*/blobs/*.incomplete")); len(partial) != 1 {
		t.Errorf("the unfinished downloads are %q", partial)
	}
	succeed(t, "rm", "laya")
	h.wantEmpty(t)
}

func TestRmNeverDeletesAUsersFiles(t *testing.T) {
	h, folder := newLocalHub(t), filepath.Join(t.TempDir(), "mine")
	testutil.Check(os.CopyFS(folder, os.DirFS(tinyLaya)))
	before := filesIn(folder)
	h.prepare(t, folder)
	expectReport(t, succeed(t, "rm", folder), "freed 10.0 kB", "kept the folder")

	snapshot := succeed(t, "pull", "me/laya")
	testutil.Check(os.Symlink(folder, filepath.Join(snapshot, "linked-folder")))
	testutil.Check(os.Symlink(filepath.Join(folder, "model.safetensors"), filepath.Join(snapshot, "linked-file")))
	cached := filesIn(h.cache)
	for _, spec := range []string{"", "me/laya/..", "me/laya/tokenizer", "me/laya@..", "me/..", "laya", "./gone"} {
		runGavel(t, "", "rm", spec).expectFailure(t)
	}
	if expectReport(t, succeed(t, "rm", snapshot), "freed nothing"); !maps.Equal(filesIn(h.cache), cached) {
		t.Error("the cache was changed")
	}
	succeed(t, "rm", "me/laya")
	if !maps.Equal(filesIn(folder), before) {
		t.Error("the folder was changed")
	}

	h.prepare(t, folder)
	testutil.Check(os.RemoveAll(folder))
	expectReport(t, succeed(t, "rm", folder), "freed 10.0 kB")
	h.wantEmpty(t)
}
