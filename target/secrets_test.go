package target

import (
	"encoding/json"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
)

func TestAServersEchoShowsNoValueOfTheQuery(t *testing.T) {
	echoes := map[string]func(*http.Request) string{
		"the path":        func(r *http.Request) string { return "no route " + r.RequestURI },
		"the path, again": func(r *http.Request) string { return "log in at /?next=" + url.QueryEscape(r.RequestURI) },
		"the values":      func(r *http.Request) string { return fmt.Sprint("bad ", r.URL.Query()) },
		"a page":          func(r *http.Request) string { return html.EscapeString(fmt.Sprint(r.URL.Query())) },
		"at the cut":      func(r *http.Request) string { return strings.Repeat(".", 380) + r.URL.RawQuery },
	}
	shapes := map[string]int{`{"error":{"message":%s}}`: 404, "<p>%s": 200, `{"answers":{"team":{"choice":%s}}}`: 200}
	for _, query := range []string{"key=SECRET", "v=1&sig=SECRET%2B%2F%3D", "a=SECRET+b%26c&b=SECRET", "SECRET"} {
		for name, echo := range echoes {
			for shape, status := range shapes {
				client, request := open(t, mock(t, func(w http.ResponseWriter, r *http.Request) {
					said, _ := json.Marshal(echo(r))
					w.WriteHeader(status)
					fmt.Fprintf(w, shape, said)
				})+"?"+query)
				request.Model = ""
				_, stored := client.Decide(t.Context(), request)
				_, _, shown := client.Reply(t.Context(), request, request.Value())
				if stored == nil || shown == nil || strings.Contains(stored.Error()+shown.Error(), "SEC") {
					t.Errorf("?%s, echoed as %s in %s: %v; %v", query, name, shape, stored, shown)
				}
			}
		}
	}
}

func TestAShortValueIsHiddenOnlyAfterItsName(t *testing.T) {
	client, _ := open(t, "http://127.0.0.1:1?v=1&deployment=large,model=large")
	got := client.Redact("large-1.14 has no ?v=1&deployment=large")
	if want := "large-1.14 has no ?v=[hidden]&deployment=[hidden]"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAMistypedURLIsNotQuoted(t *testing.T) {
	for _, spec := range []string{
		"http://h/?key=a,SECRET", "http://user:a,SECRET@h", "http://user:SECRET@h", "user:SECRET@h:8008",
		"h.example/v1?key=SECRET", "h.example?key=SECRET", "n=http:/h?key=SECRET", "http://h:port/?key=SECRET",
	} {
		targets, err := Defaults{Loading: NewLoading()}.Parse([]string{spec}, io.Discard)
		if err == nil {
			_, err = targets[0].Endpoint()
		}
		if err == nil || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s gave %v", spec, err)
		}
	}
	client, _ := open(t, "localhost:1?key=SECRET")
	if client.Name() != "localhost:1" || client.URL.RawQuery != "key=SECRET" {
		t.Errorf("got %s at %s", client.Name(), client.URL)
	}
}
