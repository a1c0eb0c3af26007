package serve

import (
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"
)

// loopbackKey marks the context of requests to a listener on a loopback address.
type loopbackKey struct{}

const anyName = "*"

// exposedHeaders are those that an allowed page may read.
const exposedHeaders = requestIDHeader + ", X-Request-Id, Server-Timing, Retry-After, " +
	fallbackHeader + ", " + shadowHeader + ", " + fingerprintHeader

// checkHost stops DNS rebinding, by which a web page points a name of its own
// at 127.0.0.1 and so becomes the same origin as a local server.
func (s *Server) checkHost(request *http.Request) error {
	onLoopback, _ := request.Context().Value(loopbackKey{}).(bool)
	host := hostName(request.Host)
	if onLoopback && !isLocal(host) && !allows(s.config.AllowedHosts, host) {
		return plainRefusal(http.StatusForbidden, "foreign_host",
			"the Host %.80q is not this machine; call localhost, or start the server with --allow-host", host)
	}
	return nil
}

func hostName(hostPort string) string {
	return strings.ToLower(strings.TrimSuffix((&url.URL{Host: hostPort}).Hostname(), "."))
}

// isLocal accepts an empty host too: HTTP/1.0 probes send none, and browsers always do.
func isLocal(host string) bool {
	ip := net.ParseIP(host)
	byName := host == "" || host == "localhost" || strings.HasSuffix(host, ".localhost")
	return byName || ip.IsLoopback() || ip.IsUnspecified()
}

func allows(allowed []string, name string) bool {
	return slices.Contains(allowed, name) || slices.Contains(allowed, anyName)
}

// checkOrigin refuses other sites' pages unless they are allowed. Leaving out
// the CORS headers would only hide the reply, after the work had been done.
func (s *Server) checkOrigin(c echo.Context, next echo.HandlerFunc) error {
	request := c.Request()
	header := c.Response().Header()
	if len(s.config.AllowedOrigins) > 0 {
		header.Add(echo.HeaderVary, echo.HeaderOrigin)
	}
	origin := request.Header.Get(echo.HeaderOrigin)
	scheme, originHost, _ := strings.Cut(strings.ToLower(origin), "://")
	sameHost := originHost != "" && strings.EqualFold(originHost, request.Host)
	if origin == "" || sameHost || request.Header.Get("Sec-Fetch-Site") == "same-origin" {
		return next(c)
	}
	allowed := s.config.AllowedOrigins
	if !allows(allowed, strings.ToLower(origin)) && !allows(allowed, scheme+"://*") {
		return plainRefusal(http.StatusForbidden, "foreign_origin",
			"pages from %.80q may not call this server; start it with --allow-origin", origin)
	}
	header.Set(echo.HeaderAccessControlAllowOrigin, origin)
	if request.Method != http.MethodOptions {
		header.Set(echo.HeaderAccessControlExposeHeaders, exposedHeaders)
		return next(c)
	}
	header.Set(echo.HeaderAccessControlAllowMethods, "GET, POST")
	header.Set(echo.HeaderAccessControlAllowHeaders, request.Header.Get(echo.HeaderAccessControlRequestHeaders))
	header.Set(echo.HeaderAccessControlMaxAge, "600")
	return c.NoContent(http.StatusNoContent)
}

// normalHosts returns hosts as checkHost compares them.
func normalHosts(hosts []string) (normal []string, err error) {
	for _, host := range hosts {
		name := hostName(strings.TrimSpace(host))
		if name == "" || name != anyName && strings.ContainsAny(host, "/*") {
			return nil, fmt.Errorf("%q is not a host to allow; give a name such as gavel.example.com, or *", host)
		}
		normal = append(normal, name)
	}
	return normal, nil
}

// normalOrigins returns origins as browsers send them.
func normalOrigins(origins []string) (normal []string, err error) {
	for _, origin := range origins {
		name := strings.ToLower(strings.TrimSuffix(strings.TrimSpace(origin), "/"))
		scheme, host, _ := strings.Cut(name, "://")
		// An extension's origin differs on each installation. For the web, * says what is meant.
		anyOfScheme := host == anyName && !slices.Contains([]string{"", anyName, "http", "https"}, scheme)
		if name != anyName && !anyOfScheme && (scheme == "" || host == "" || strings.ContainsAny(host, "/*?#@ ")) {
			return nil, fmt.Errorf("%q is not an origin to allow; give a scheme and host such as "+
				"https://app.example.com, moz-extension://*, or *", origin)
		}
		defaultPort := map[string]string{"http": ":80", "https": ":443"}[scheme]
		normal = append(normal, strings.TrimSuffix(name, defaultPort))
	}
	return normal, nil
}
