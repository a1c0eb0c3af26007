package serve

import (
	"net/http"

	"github.com/labstack/echo/v4"
)

func alive(c echo.Context) error {
	return c.JSON(http.StatusOK, map[string]string{"status": "ok"})
}

func (s *Server) ready(c echo.Context) error {
	if err := s.models.Load().checkReady(); err != nil {
		return err
	}
	return c.JSON(http.StatusOK, map[string]string{"status": "ready"})
}

func (set *modelSet) checkReady() error {
	if set == nil {
		return errLoading
	}
	for _, m := range set.models {
		if m.filesChanged.Load() {
			return typedRefusal(http.StatusServiceUnavailable, reasonModelChanged,
				"a model's files were rewritten while it was served; restart the server, or send it SIGHUP")
		}
	}
	return nil
}

// health is upstream's probe. Its server opens its port once it has loaded,
// so its callers take a 200 to mean ready. It too keeps the details for the key.
func (s *Server) health(c echo.Context) error {
	set := s.models.Load()
	if err := set.checkReady(); err != nil {
		return err
	}
	if _, err := s.checkKey(c.Request()); err != nil {
		return alive(c)
	}
	revisions, devices := map[string]string{}, map[string]string{}
	for name, m := range set.byName {
		revisions[name] = m.info.Revision
		devices[name] = m.info.Device
	}
	return c.JSON(http.StatusOK, map[string]any{
		"status": "ok", "loaded": set.names, "revisions": revisions,
		"device": devices[set.names[0]], "checkpoint_devices": devices,
	})
}
