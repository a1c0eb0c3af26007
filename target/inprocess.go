package target

import (
	"net/http"
	"net/http/httptest"
)

// inProcess hands requests to a server's routes with no socket between.
type inProcess struct{ routes http.Handler }

func (p inProcess) RoundTrip(request *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	p.routes.ServeHTTP(recorder, request)
	if err := request.Context().Err(); err != nil {
		return nil, err
	}
	return recorder.Result(), nil
}
