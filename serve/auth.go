package serve

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"
)

func (s *Server) authenticate(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		if err := s.checkKey(c.Request()); err != nil {
			return err
		}
		return next(c)
	}
}

// checkKey refuses as Jev does: 403 without a key and 401 for a wrong one.
func (s *Server) checkKey(request *http.Request) error {
	if s.config.APIKey == "" {
		return nil
	}
	scheme, key, _ := strings.Cut(request.Header.Get(echo.HeaderAuthorization), " ")
	key = strings.TrimSpace(key)
	if !strings.EqualFold(scheme, "Bearer") || key == "" {
		return typedRefusal(http.StatusForbidden, "authentication_error",
			"this server needs an API key; send the header Authorization: Bearer KEY")
	}
	// Hashing first hides the key's length too.
	got, want := sha256.Sum256([]byte(key)), sha256.Sum256([]byte(s.config.APIKey))
	if subtle.ConstantTimeCompare(got[:], want[:]) != 1 {
		return typedRefusal(http.StatusUnauthorized, "authentication_error",
			"the API key is wrong; send the one that the server was started with")
	}
	return nil
}
