package weights

import (
	"cmp"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gavel/internal/download"
	"gavel/internal/testutil"
)

func TestHubWritesPythonsLayout(t *testing.T) {
	eachStyle(t, func(t *testing.T, f *fakeHub) {
		source := openMain(t)
		for name, content := range fakeCommits[oldCommit] {
			wantFile(t, source, name, content)
		}
		wantFailure(t, source, "sub/absent", fs.ErrNotExist, "owner/repo has no file sub/absent")
		for name, want := range map[string]string{"config.json": "../../blobs/" + helloHash, "large": "../../blobs/" + largeHash} {
			entry := filepath.Join(f.repoDir, "snapshots", oldCommit, name)
			if !testutil.HasLinks(t) {
				if _, err := os.Stat(filepath.Join(entry, "..", want)); err == nil {
					t.Errorf("%s is stored twice", name)
				}
			} else if got, err := os.Readlink(entry); filepath.ToSlash(got) != want {
				t.Errorf("%s links to %q (%v), want %q", name, got, err, want)
			}
		}
		for name, want := range map[string]string{
			"refs/main":                              oldCommit,
			".no_exist/" + oldCommit + "/sub/absent": "",
			"../.locks/models--owner--repo/" + helloHash + ".lock": "",
		} {
			if got := contentOf(t, filepath.Join(f.repoDir, name)); got != want {
				t.Errorf("%s holds %q, want %q", name, got, want)
			}
		}
	})
}

func TestCachedFilesNeedNoNetwork(t *testing.T) {
	eachStyle(t, func(t *testing.T, f *fakeHub) {
		for i, revision := range []string{"main", "main", oldCommit, oldCommit[:7]} {
			source := openHub(t, revision, HubOptions{})
			wantFailure(t, source, "absent", fs.ErrNotExist)
			wantFile(t, source, "config.json", "hello\n")
			if requests := f.taken(""); i > 0 && len(requests) > 0 {
				t.Errorf("%s: asked for %s", revision, requests[0].URL)
			}
			if source.Revision() != oldCommit {
				t.Errorf("%s is %q", revision, source.Revision())
			}
		}
	})
}

func TestRevisions(t *testing.T) {
	eachStyle(t, func(t *testing.T, f *fakeHub) {
		for revision, commit := range map[string]string{"v1.0": oldCommit, oldCommit[:8]: oldCommit, "refs/pr/1": newCommit, newCommit: newCommit} {
			testutil.Check(os.RemoveAll(f.repoDir))
			wantFile(t, openHub(t, revision, HubOptions{}), "config.json", fakeCommits[commit]["config.json"])
			if got := openHub(t, revision, HubOptions{}).Revision(); got != commit {
				t.Errorf("the cache has %s at %q, want %s", revision, got, commit)
			}
		}
	})
}

func TestMovedBranch(t *testing.T) {
	if !testutil.HasLinks(t) {
		t.Skip("without links, no two revisions share a blob")
	}
	eachStyle(t, func(t *testing.T, f *fakeHub) {
		source := openMain(t)
		wantFile(t, source, "large", largeContent)
		f.change(func() { f.refs["main"] = newCommit })
		wantFile(t, source, "config.json", "hello\n")
		wantFile(t, openMain(t), oddName, "odd")

		f.taken("")
		refreshed := openHub(t, "", HubOptions{Refresh: true})
		for name, wantLocal := range map[string]bool{"large": true, "config.json": false} {
			size, local, err := refreshed.Stat(t.Context(), name)
			if err != nil || local != wantLocal || int(size) != len(fakeCommits[newCommit][name]) {
				t.Errorf("Stat(%s) = %d, %t, %v", name, size, local, err)
			}
		}
		wantFile(t, openMain(t), "config.json", "hello\n")
		wantFile(t, refreshed, "large", largeContent)
		if len(f.taken(http.MethodGet)) > 0 {
			t.Error("Stat, or a fetch of unchanged contents, downloaded something")
		}
		wantFile(t, openMain(t), "config.json", "changed\n")
	})
}

func TestRefreshAsksAgainForAbsentFiles(t *testing.T) {
	f := newFakeHub(t)
	put(t, filepath.Join(f.repoDir, ".no_exist", oldCommit, "config.json"), "")
	wantFailure(t, openHub(t, oldCommit, HubOptions{}), "config.json", fs.ErrNotExist)
	wantFile(t, openHub(t, oldCommit, HubOptions{Refresh: true}), "config.json", "hello\n")
	wantFile(t, openHub(t, oldCommit, HubOptions{}), "config.json", "hello\n")
}

func TestBareNotFoundOfAnUnknownRevisionIsNotRecorded(t *testing.T) {
	f := newFakeHub(t)
	f.answer(http.MethodHead, 1, http.NotFound)
	wantFailure(t, openHub(t, oldCommit, HubOptions{}), "config.json", fs.ErrNotExist, "check the id and the revision")
	wantFile(t, openHub(t, oldCommit, HubOptions{}), "config.json", "hello\n")
}

func TestOffline(t *testing.T) {
	f := newFakeHub(t)
	wantFile(t, openMain(t), shardIndex, threeShards)
	f.taken("")
	t.Setenv("HF_HUB_OFFLINE", "true")
	wantShards(t, openHub(t, "", HubOptions{Refresh: true}), isText, "1.st", "2.st")
	wantFailure(t, openMain(t), "large", ErrOffline, "HF_HUB_OFFLINE")
	if len(f.taken("")) > 0 {
		t.Error("the network was used")
	}
	t.Setenv("HF_HUB_OFFLINE", "0")
	f.answer(http.MethodHead, -1, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	wantFailure(t, openMain(t), "large", ErrOffline, "check the network")
}

func TestHubAnswersAreExplained(t *testing.T) {
	good := []string{"X-Repo-Commit", oldCommit, "ETag", `W/"` + helloHash + `"`, "Content-Length", "6"}
	for _, c := range []struct {
		status   int
		headers  []string
		kind     error
		want     string
		requests int
	}{
		{401, []string{"X-Error-Code", "RepoNotFound"}, ErrRefused, "HF_TOKEN", 1},
		{403, nil, ErrRefused, "HF_TOKEN", 1},
		{403, []string{"X-Error-Code", "GatedRepo"}, ErrRefused, "accept the model's terms", 1},
		{404, []string{"X-Error-Code", "RepoNotFound"}, nil, "no such repository", 1},
		{404, []string{"X-Error-Code", "RevisionNotFound"}, nil, "no such revision", 1},
		{429, nil, nil, "limiting requests", download.Attempts},
		{429, []string{"Retry-After", "3600"}, nil, "limiting requests", 1},
		{503, nil, ErrOffline, "try again later", download.Attempts},
		{418, nil, nil, "HTTP 418", 1},
		{200, []string{"X-Repo-Commit", ""}, nil, "does not answer like the Hub", 1},
		{200, []string{"X-Repo-Commit", "../../x"}, nil, "is not a commit", 1},
		{200, []string{"X-Repo-Commit", newCommit}, nil, "the Hub answered with " + newCommit, 1},
		{200, []string{"ETag", `"../../x"`}, nil, "is not a hash", 1},
		{200, []string{"X-Linked-Size", "-1"}, nil, "not a number of bytes", 1},
	} {
		f := newFakeHub(t)
		f.answer(http.MethodHead, -1, func(w http.ResponseWriter, _ *http.Request) {
			for pair := range slices.Chunk(slices.Concat(good, c.headers), 2) {
				w.Header().Set(pair[0], pair[1])
			}
			w.WriteHeader(c.status)
		})
		wantFailure(t, openHub(t, oldCommit, HubOptions{}), "config.json", c.kind, "owner/repo", c.want)
		if got := len(f.taken("")); got != c.requests {
			t.Errorf("%s: %d requests, want %d", c.want, got, c.requests)
		}
		if _, err := os.Stat(CacheDir()); err == nil {
			t.Errorf("%s: something was written to the cache", c.want)
		}
	}
}

func TestARefusalNamesTheRepositoryAndNoFile(t *testing.T) {
	newFakeHub(t).answer(http.MethodHead, -1, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) })
	_, _, err := openHub(t, oldCommit, HubOptions{}).Stat(t.Context(), "config.json")
	wantError(t, err, "cannot get owner/repo")
}

func TestTokenStaysWithTheEndpoint(t *testing.T) {
	for _, variable := range []string{"", "from-variable"} {
		f := newFakeHub(t)
		put(t, filepath.Join(hubHome(), "token"), "\ufefffrom-file\r\n")
		t.Setenv("HF_TOKEN", variable)
		wantFile(t, openMain(t), "large", largeContent)
		want := map[string]string{f.front.URL: "Bearer " + cmp.Or(variable, "from-file"), f.storage.URL: ""}
		seen := map[string]bool{}
		for _, r := range f.taken("") {
			seen[r.Host] = true
			if got := r.Header.Get("Authorization"); got != want["http://"+r.Host] {
				t.Errorf("%s got the authorization %q", r.URL, got)
			}
		}
		if len(seen) != 2 {
			t.Errorf("requests went to %v, want both servers", seen)
		}
	}
}

func TestUnsafeNamesAreRefused(t *testing.T) {
	f := newFakeHub(t)
	for _, name := range unsafeNames {
		_, err := Hub("owner/repo", name, HubOptions{})
		wantError(t, err, "not a revision")
		wantFailure(t, openMain(t), name, nil, "not a safe file name")
	}
	for _, id := range append([]string{"", "a/b/c", "a--b/c", "a/b..c", "a/b?x", "a/b\n", "a/" + strings.Repeat("b", 97)}, unsafeNames...) {
		_, err := Hub(id, "", HubOptions{})
		wantError(t, err, "not a Hub id")
	}
	if len(f.taken("")) > 0 {
		t.Error("the network was used")
	}
}

func TestBadVariablesAreNamed(t *testing.T) {
	for variable, value := range map[string]string{"HF_ENDPOINT": "mirror", "HF_TOKEN": "se\ncret", "HF_HUB_ETAG_TIMEOUT": "soon", "HF_HUB_DOWNLOAD_TIMEOUT": "-1"} {
		newFakeHub(t)
		t.Setenv(variable, value)
		_, err := Hub("owner/repo", "", HubOptions{})
		if wantError(t, err, variable); strings.Contains(err.Error(), "cret") {
			t.Errorf("%q shows the token", err)
		}
	}
}

func TestCacheDir(t *testing.T) {
	clearHubVariables(t)
	t.Setenv("USERPROFILE", "/me")
	// Each variable outranks those before it.
	for _, step := range [][3]string{
		{"HOME", "/me", "/me/.cache/huggingface/hub"},
		{"XDG_CACHE_HOME", "/xdg", "/xdg/huggingface/hub"},
		{"HF_HOME", "~/hf", "/me/hf/hub"},
		{"HUGGINGFACE_HUB_CACHE", "/old", "/old"},
		{"HF_HUB_CACHE", "$HOME/$NOT_SET_ANYWHERE", "/me/$NOT_SET_ANYWHERE"},
	} {
		if t.Setenv(step[0], step[1]); filepath.ToSlash(CacheDir()) != step[2] {
			t.Errorf("with %s the cache is %s, want %s", step[0], CacheDir(), step[2])
		}
	}
}

func TestRefreshRepairsACacheThatHasNoLinks(t *testing.T) {
	f := newFakeHub(t)
	put(t, filepath.Join(f.repoDir, "snapshots", oldCommit, "config.json"), "hellO\n")
	put(t, filepath.Join(f.repoDir, "snapshots", oldCommit, "large"), largeContent)
	source := openHub(t, oldCommit, HubOptions{Refresh: true})
	wantFile(t, source, "large", largeContent)
	if len(f.taken(http.MethodGet)) > 0 {
		t.Error("a sound file was downloaded again")
	}
	wantFile(t, source, "config.json", "hello\n")
}
