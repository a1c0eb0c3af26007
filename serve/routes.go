package serve

import (
	"cmp"
	_ "embed"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/labstack/echo/v4"

	"gavel/model"
	"gavel/serve/internal/playground"
)

//go:embed openapi.json
var openAPI []byte

const (
	batchPath     = "/v1/systemone/batch"
	decisionsPath = "/v1/decisions"
	modelsPath    = "/v1/models"
	mcpPath       = "/mcp"
)

func (s *Server) newRoutes() *echo.Echo {
	e := echo.New()
	e.Use(s.observe)
	e.POST("/v1/systemone", s.withKey(s.answerer(readSystemOne)))
	e.POST(batchPath, s.withKey(s.answerer(readBatch)))
	e.POST(decisionsPath, s.withKey(s.answerer(readDecisions)))
	e.POST("/v1/route", s.withKey(s.route))
	e.POST(mcpPath, s.withKey(s.mcpHandler()))
	e.GET(modelsPath, s.withKey(s.listModels))
	read := []string{http.MethodGet, http.MethodHead}
	e.Match(read, "/healthz", alive)
	e.Match(read, "/readyz", s.ready)
	e.Match(read, "/health", s.health)
	e.GET("/metrics", s.scrape)
	e.GET("/openapi.json", func(c echo.Context) error { return c.JSONBlob(http.StatusOK, openAPI) })
	page := echo.WrapHandler(playground.Handler())
	e.Match(read, "/", page)
	e.Match(read, "/playground/*", page)
	return e
}

// dialect reads the body of one route. All else is shared: the limits, the queue,
// the fallback, the timing and the metrics.
type dialect func(root model.Value, limits Limits) (call, error)

// readSystemOne reads Jev's own dialect.
func readSystemOne(root model.Value, _ Limits) (call, error) {
	request, err := model.ReadRequest(root)
	return single(request), err
}

func (s *Server) answerer(read dialect) func(*exchange) error {
	return func(x *exchange) error {
		asked, err := s.readCall(x, read)
		switch {
		case s.relays(x) && err != nil:
			return s.relay(x, nil)
		case s.relays(x):
			return s.relay(x, asked.requests[0])
		case err != nil:
			s.noteReplies(x, nil, Timing{})
			return err
		}
		if err := s.answer(x, asked); err != nil {
			return err
		}
		x.response, err = asked.encode(x.replies).MarshalJSON()
		if err != nil {
			return err
		}
		x.jevResponse = x.jevRequest && !s.config.StrictJev
		return x.writeJSON(http.StatusOK, x.response)
	}
}

// readCall parses the body, which nothing after it does again.
func (s *Server) readCall(x *exchange, read dialect) (call, error) {
	body, err := s.receiveJSON(x, 1)
	if err != nil {
		return call{}, err
	}
	root, err := model.ParseValue(body)
	if x.Path() == decisionsPath && err != nil {
		x.shape = shapeOfBroken(body)
	} else if x.Path() == decisionsPath {
		x.shape = shapeOf(root)
	}
	x.request = body
	x.jevRequest = x.Path() != batchPath && x.shape == jevShape
	if err != nil {
		return call{}, err
	}
	return read(root, s.config.Limits)
}

// answer gives the exchange its replies.
func (s *Server) answer(x *exchange, asked call) error {
	noCache := forbidsCache(x.Request().Header)
	for _, request := range asked.requests {
		request.NoCache = noCache
	}
	replies, timing, err := s.decide(x.ctx(), asked, x.lease)
	s.noteReplies(x, replies, timing)
	return err
}

// fingerprintHeader lets a client notice that its answers come from other weights than before.
const fingerprintHeader = "X-Model-Fingerprint"

// noteReplies ends a request's timing, and tells the headers and the logs of its replies, if it has any.
func (s *Server) noteReplies(x *exchange, replies []Reply, timing Timing) {
	timing.Total = time.Since(x.start)
	header := x.Response().Header()
	header.Set("Server-Timing", timing.header())
	if replies == nil {
		return
	}
	setUnlessEmpty(header, fallbackHeader, fallbackSummary(replies))
	setUnlessEmpty(header, fingerprintHeader, replies[0].fingerprint)
	if s.config.LatencyField {
		header.Set("X-Inference-Time-Ms", milliseconds(timing.Inference))
	}
	if s.shadowing() {
		header.Set(shadowHeader, s.config.Fallback.Name)
	}
	for i := range replies {
		replies[i].Timing = timing
		x.fallback = cmp.Or(x.fallback, replies[i].fallbackFailure)
	}
	x.replies = replies
}

// perScrape is the memory that gathering the metrics takes.
const perScrape = 512 << 10

func (s *Server) scrape(c echo.Context) error {
	if err := c.(*exchange).lease.reserve(perScrape); err != nil {
		return err
	}
	s.metrics.handler.ServeHTTP(c.Response(), c.Request())
	return nil
}

func forbidsCache(header http.Header) bool {
	directives := listIn(header, "Cache-Control")
	return slices.Contains(directives, "no-cache") || slices.Contains(directives, "no-store")
}

// listIn returns the items of a header that is a list, in lower case.
func listIn(header http.Header, name string) []string {
	joined := strings.ToLower(strings.Join(header.Values(name), ","))
	return strings.FieldsFunc(joined, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}
