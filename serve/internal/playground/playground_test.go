package playground

import (
	"encoding/json"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"path"
	"regexp"
	"strings"
	"testing"
)

func fetch(method, target string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	Handler().ServeHTTP(response, httptest.NewRequest(method, target, nil))
	return response
}

// Following the links finds a missing file, an unused one and one from outside.
func TestThePageLinksToEveryFileAndNothingElse(t *testing.T) {
	link := regexp.MustCompile(`(?:src=|href=|from |url\()"([^"]+)"`)
	seen := map[string]bool{"/": true}
	for queue := []string{"/"}; len(queue) > 0; queue = queue[1:] {
		response := fetch(http.MethodGet, queue[0])
		if response.Code != http.StatusOK || response.Header().Get("Content-Type") == "" {
			t.Errorf("%s: status %d, type %q", queue[0], response.Code, response.Header().Get("Content-Type"))
		}
		if got := response.Header().Get("Content-Security-Policy"); !strings.HasPrefix(got, "default-src 'none';") || strings.Contains(got, "unsafe") {
			t.Errorf("%s has the policy %q", queue[0], got)
		}
		for _, match := range link.FindAllStringSubmatch(response.Body.String(), -1) {
			if target := path.Join(path.Dir(queue[0]), match[1]); !seen[target] {
				seen[target] = true
				queue = append(queue, target)
			}
		}
	}
	files, err := fs.ReadDir(page, "page")
	if err != nil || len(files) != len(seen) {
		t.Errorf("the page reaches %v, and the folder holds %v (%v)", seen, files, err)
	}
}

func TestOtherRequestsAreRefusedInTheAPIsShape(t *testing.T) {
	for _, c := range []struct {
		method, target string
		want           int
	}{
		{http.MethodGet, "/playground/", http.StatusNotFound},
		{http.MethodGet, "/playground/missing.js", http.StatusNotFound},
		{http.MethodGet, "/playground/index.html", http.StatusNotFound},
		{http.MethodGet, "/playground/../playground.go", http.StatusNotFound},
		{http.MethodGet, "/main.js", http.StatusNotFound},
		{http.MethodPost, "/", http.StatusMethodNotAllowed},
	} {
		response := fetch(c.method, c.target)
		var body struct{ Detail string }
		if err := json.Unmarshal(response.Body.Bytes(), &body); err != nil || body.Detail == "" || response.Code != c.want {
			t.Errorf("%s %s: got %d %s, want %d with a detail", c.method, c.target, response.Code, response.Body, c.want)
		}
	}
}
