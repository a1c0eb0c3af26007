package serve

import (
	"log/slog"
	"net/http"
	"strings"
	"testing"
)

func TestAForeignHostIsRefusedOnLoopback(t *testing.T) {
	status := func(address, host string) string {
		return rawExchange(t, address, "GET /v1/models HTTP/1.1\r\nConnection: close\r\nHost: "+host+"\r\n\r\n")[len("HTTP/1.1 "):][:3]
	}
	local := serveOn(t, newServer(t, Config{AllowedHosts: []string{"Gavel.Example:443"}}, &fake{name: "m"}), "127.0.0.1")
	for host, want := range map[string]string{
		local: "200", "localhost": "200", "LOCALHOST.:80": "200", "app.localhost": "200", "[::1]:8008": "200", "gavel.example": "200",
		"other.example": "403", "localhost.example": "403", "127.0.0.1.example:8008": "403", "notlocalhost": "403", "192.0.2.1": "403",
	} {
		if got := status(local, host); got != want {
			t.Errorf("the Host %s got %s, want %s", host, got, want)
		}
	}
	if got := status(serveOn(t, newServer(t, Config{}, &fake{name: "m"}), "0.0.0.0"), "other.example"); got != "200" {
		t.Errorf("beyond loopback, a name got %s", got)
	}
}

func TestAnOpenServerWithoutAKeyWarns(t *testing.T) {
	for _, c := range []struct {
		host, key string
		warns     bool
	}{{"0.0.0.0", "", true}, {"0.0.0.0", "secret", false}, {"::1", "", false}} {
		var log strings.Builder
		t.Run(c.host, func(t *testing.T) {
			serveOn(t, newServer(t, Config{APIKey: c.key, Log: slog.New(slog.NewTextHandler(&log, nil))}), c.host)
		})
		if strings.Contains(log.String(), "without a key") != c.warns {
			t.Errorf("%+v logged %q", c, &log)
		}
	}
}

func TestOtherSitesNeedLeave(t *testing.T) {
	closed := newServer(t, Config{}, &fake{name: "m"})
	for _, origin := range []string{"https://app.example", "null", "http://example.com:81"} {
		expect(t, post(closed, body(), "Origin: "+origin, "Content-Type: text/plain"), 403, "--allow-origin")
	}
	expect(t, post(closed, body(), "Origin: http://example.com"), 200, "answers") // httptest's own Host
	expect(t, post(closed, body(), "Origin: https://proxy.example", "Sec-Fetch-Site: same-origin"), 200, "answers")

	open := newServer(t, Config{APIKey: "secret", AllowedOrigins: []string{"https://App.example:443/"}}, &fake{name: "m"})
	expect(t, post(open, body(), "Origin: https://app.example.net"), 403, "--allow-origin")
	preflight := newPost("", "Origin: https://app.example", "Access-Control-Request-Headers: authorization")
	preflight.Method = http.MethodOptions
	if got := send(open, preflight); got.Code != 204 || got.Header().Get("Access-Control-Allow-Headers") != "authorization" {
		t.Errorf("the preflight got %d %v", got.Code, got.Header())
	}
	for key, status := range map[string]int{"secret": 200, "guess": 401} {
		got := post(open, body(), "Origin: https://app.example", "Authorization: Bearer "+key)
		if got.Code != status || got.Header().Get("Access-Control-Allow-Origin") != "https://app.example" {
			t.Errorf("got %d %v", got.Code, got.Header())
		}
	}
}

func TestASchemeCanAllowEveryExtension(t *testing.T) {
	s := newServer(t, Config{AllowedOrigins: []string{"moz-extension://*"}}, &fake{name: "m"})
	for origin, status := range map[string]int{"moz-extension://6f1c-42": 200, "chrome-extension://abc": 403, "https://moz-extension": 403, "null": 403} {
		expect(t, post(s, body(), "Origin: "+origin), status, "")
	}
	if _, err := New(Config{AllowedOrigins: []string{"https://*"}}); err == nil {
		t.Error("https://* passed for less than it is")
	}
}
