package serve

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/labstack/echo/v4"
)

// Key is a bearer token that the server accepts.
type Key struct {
	// Name, if set, stands for the key's holder in the queue's fair share, the logs and the
	// metrics. Several keys may have one name.
	Name   string
	Secret string
}

// keyNames maps the SHA-256 of each secret to its name. The time that a look-up takes
// then says nothing about any secret.
type keyNames map[[sha256.Size]byte]string

// SetKeys replaces [Config.Keys], also while the server is serving. [Config.APIKey] stays.
// With an error nothing changes.
func (s *Server) SetKeys(keys []Key) error {
	if s.config.APIKey != "" {
		keys = append([]Key{{Secret: s.config.APIKey}}, keys...)
	}
	if len(keys) == 0 && s.needsKey() {
		return errors.New("there is no API key, which would open the server to anyone; give at least one")
	}
	names := keyNames{}
	for _, key := range keys {
		if err := key.check(); err != nil {
			return err
		}
		digest := sha256.Sum256([]byte(key.Secret))
		if other, taken := names[digest]; taken && other != key.Name {
			return fmt.Errorf("the callers %q and %q have the same API key; give each its own", other, key.Name)
		}
		names[digest] = key.Name
	}
	s.keys.Store(&names)
	return nil
}

func (k Key) check() error {
	switch {
	case k.Secret == "":
		return errors.New("an API key is empty")
	case strings.TrimSpace(k.Secret) != k.Secret || strings.ContainsFunc(k.Secret, unicode.IsControl):
		return errors.New("the API key has a control character, or a space at one end, " +
			"so no client could send it; remove that character")
	case !utf8.ValidString(k.Name):
		return errors.New("the name of an API key is not valid UTF-8")
	}
	return nil
}

func (s *Server) needsKey() bool {
	names := s.keys.Load()
	return names != nil && len(*names) > 0
}

// withKey makes a route that needs the API key, if the server has any.
func (s *Server) withKey(route func(*exchange) error) echo.HandlerFunc {
	return func(c echo.Context) (err error) {
		x := c.(*exchange)
		x.caller, err = s.checkKey(x.Request())
		if err != nil {
			return err
		}
		x.lease.client = cmp.Or(x.caller, x.lease.client)
		return route(x)
	}
}

// checkKey refuses as Jev does: 403 without a key and 401 for a wrong one.
func (s *Server) checkKey(request *http.Request) (name string, _ error) {
	if !s.needsKey() {
		return "", nil
	}
	scheme, key, _ := strings.Cut(request.Header.Get(echo.HeaderAuthorization), " ")
	key = strings.TrimSpace(key)
	if !strings.EqualFold(scheme, "Bearer") || key == "" {
		return "", typedRefusal(http.StatusForbidden, "authentication_error",
			"this server needs an API key; send the header Authorization: Bearer KEY")
	}
	name, known := (*s.keys.Load())[sha256.Sum256([]byte(key))]
	if !known {
		return "", typedRefusal(http.StatusUnauthorized, "authentication_error",
			"the API key is wrong; send one that the server was given")
	}
	return name, nil
}
