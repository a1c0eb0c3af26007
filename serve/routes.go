package serve

import (
	_ "embed"
	"net/http"
	"strings"
	"time"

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
	e.Use(identify, s.observe, containPanics, s.checkHost, s.checkOrigin)
	e.POST("/v1/systemone", s.answerer(readSystemOne), s.authenticate)
	e.POST(batchPath, s.answerer(readBatch), s.authenticate)
	e.POST(decisionsPath, s.answerer(readDecisions), s.authenticate)
	e.POST("/v1/route", s.route, s.authenticate)
	e.POST(mcpPath, s.mcpHandler(), s.authenticate)
	e.GET(modelsPath, s.listModels, s.authenticate)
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

func (s *Server) answerer(read dialect) echo.HandlerFunc {
	return func(c echo.Context) error {
		x := &transcript{start: time.Now()}
		c.Set(transcriptKey, x)
		l := s.leaseFor(c)
		defer l.end()

		body, err := s.receiveJSON(c, l, 1)
		if err != nil {
			s.noteReplies(c, nil, Timing{}, x.start)
			return err
		}
		x.request = body
		asked, err := s.readCall(c, body, read)
		x.jevRequest = c.Path() != batchPath && asked.shape == jevShape
		switch {
		case s.relays(c.Path(), asked) && err != nil:
			return s.relay(c, l, x, nil)
		case s.relays(c.Path(), asked):
			return s.relay(c, l, x, asked.requests[0])
		case err != nil:
			s.noteReplies(c, nil, Timing{}, x.start)
			return err
		}
		return s.answer(c, l, x, asked)
	}
}

// readCall parses a body, which nothing after it does again.
func (s *Server) readCall(c echo.Context, body []byte, read dialect) (call, error) {
	var asked call
	root, err := model.ParseValue(body)
	if err == nil {
		asked, err = read(root, s.config.Limits)
	} else if c.Path() == decisionsPath {
		asked.shape = shapeOfBroken(body)
	}
	c.Set(shapeKey, asked.shape)
	if err != nil {
		return asked, err
	}
	noCache := forbidsCache(c.Request().Header)
	for _, request := range asked.requests {
		request.NoCache = noCache
	}
	return asked, nil
}

func (s *Server) answer(c echo.Context, l *lease, x *transcript, asked call) error {
	replies, timing, err := s.decide(c.Request().Context(), asked, l)
	s.noteReplies(c, replies, timing, x.start)
	if err != nil {
		return err
	}
	x.response, err = asked.encode(replies)
	if err != nil {
		return err
	}
	x.jevResponse = x.jevRequest && !s.config.StrictJev
	l.awaitClient()
	return writeJSON(c, http.StatusOK, x.response)
}

// fingerprintHeader lets a client notice that its answers come from other weights than before.
const fingerprintHeader = "X-Model-Fingerprint"

// noteReplies ends a request's timing, and tells the headers and the logs of its replies, if it has any.
func (s *Server) noteReplies(c echo.Context, replies []Reply, timing Timing, start time.Time) {
	timing.Total = time.Since(start)
	header := c.Response().Header()
	header.Set("Server-Timing", timing.header())
	if replies == nil {
		return
	}
	setUnlessEmpty := func(name, value string) {
		if value != "" {
			header.Set(name, value)
		}
	}
	setUnlessEmpty(fallbackHeader, fallbackSummary(replies))
	setUnlessEmpty(fingerprintHeader, replies[0].fingerprint)
	if s.config.LatencyField {
		header.Set("X-Inference-Time-Ms", milliseconds(timing.Inference))
	}
	if s.shadowing() {
		header.Set(shadowHeader, s.config.Fallback.Name)
	}
	for i := range replies {
		replies[i].Timing = timing
	}
	c.Set(repliesKey, replies)
}

// perScrape is the memory that gathering the metrics takes.
const perScrape = 512 << 10

func (s *Server) scrape(c echo.Context) error {
	l := s.leaseFor(c)
	defer l.end()
	if err := l.reserve(perScrape); err != nil {
		return err
	}
	s.metrics.handler.ServeHTTP(c.Response(), c.Request())
	return nil
}

func forbidsCache(header http.Header) bool {
	for _, line := range header.Values("Cache-Control") {
		for directive := range strings.SplitSeq(strings.ToLower(line), ",") {
			directive = strings.TrimSpace(directive)
			if directive == "no-cache" || directive == "no-store" {
				return true
			}
		}
	}
	return false
}

func writeJSON(c echo.Context, status int, body []byte) error {
	startWriting(c)
	return c.JSONBlob(status, append(body, '\n'))
}

// startWriting starts the time to read a reply, now that it is ready. A writer that
// has no deadlines works without one.
func startWriting(c echo.Context) {
	_ = http.NewResponseController(c.Response()).SetWriteDeadline(time.Now().Add(writeTimeout))
}
