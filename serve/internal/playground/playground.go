// Package playground is the page at which a person tries requests in a browser.
package playground

import (
	"bytes"
	"embed"
	"net/http"
	"path"
	"strings"
	"time"
)

//go:embed page
var page embed.FS

// policy lets the page load its own files and call its own server, and makes
// the browser refuse any text that a script would hand over as markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " +
	"require-trusted-types-for 'script'; trusted-types 'none'"

// contentTypes stands in for the system's table, which may give .js a type
// that browsers refuse for a module.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

// Handler serves the page at / and its files under /playground/. They hold
// nothing of the server's, so they need no key: the page asks for one.
func Handler() http.Handler { return http.HandlerFunc(serveFile) }

func serveFile(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	// The files change with the binary, under the same names.
	header.Set("Cache-Control", "no-cache")

	name := fileName(r.URL.Path)
	content, err := page.ReadFile("page/" + name)
	switch {
	case err != nil:
		refuse(w, http.StatusNotFound, `{"detail":"Not Found; the playground is at /"}`)
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		header.Set("Allow", "GET, HEAD")
		refuse(w, http.StatusMethodNotAllowed, `{"detail":"Method Not Allowed; send questions to POST /v1/systemone"}`)
	default:
		header.Set("Content-Type", contentTypes[path.Ext(name)])
		http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
	}
}

// fileName is empty for a path that is not the playground's. The page has one
// address, because its links are relative.
func fileName(urlPath string) string {
	const index = "index.html"
	if urlPath == "/" {
		return index
	}
	if name, ok := strings.CutPrefix(urlPath, "/playground/"); ok && name != index {
		return name
	}
	return ""
}

// refuse answers in the API's own error shape.
func refuse(w http.ResponseWriter, status int, body string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write([]byte(body + "\n"))
}
