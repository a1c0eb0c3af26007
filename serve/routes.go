package serve

import (
	_ "embed"
	"net/http"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"gavel/serve/internal/playground"
)

//go:embed openapi.json
var openAPI []byte

func (s *Server) newRoutes() *echo.Echo {
	e := echo.New()
	e.Use(identify, s.observe, containPanics, s.checkHost, s.checkOrigin)
	e.POST("/v1/systemone", s.answerer(parseSingle), s.authenticate)
	e.POST("/v1/systemone/batch", s.answerer(parseBatch), s.authenticate)
	e.GET("/v1/models", s.listModels, s.authenticate)
	read := []string{http.MethodGet, http.MethodHead}
	e.Match(read, "/healthz", alive)
	e.Match(read, "/readyz", s.ready)
	e.Match(read, "/health", s.health)
	e.GET("/metrics", echo.WrapHandler(s.metrics.handler))
	e.GET("/openapi.json", func(c echo.Context) error { return c.JSONBlob(http.StatusOK, openAPI) })
	page := echo.WrapHandler(playground.Handler())
	e.Match(read, "/", page)
	e.Match(read, "/playground/*", page)
	return e
}

type parser func(body []byte, limits Limits) (batch, error)

func (s *Server) answerer(parse parser) echo.HandlerFunc {
	return func(c echo.Context) error {
		start := time.Now()
		reader := bodyReader{limit: s.config.Limits.BodyBytes, memory: s.bodyMemory}
		defer reader.release()

		var replies []Reply
		var timing Timing
		b, err := s.readBatch(c, &reader, parse)
		if err == nil {
			replies, timing, err = s.decide(c.Request().Context(), b)
		}
		timing.Total = time.Since(start)
		c.Response().Header().Set("Server-Timing", timing.header())
		if err != nil {
			return err
		}
		if s.config.LatencyField {
			c.Response().Header().Set("X-Inference-Time-Ms", milliseconds(timing.Inference))
		}
		for i := range replies {
			replies[i].Timing = timing
		}
		body, err := b.encode(replies)
		if err != nil {
			return err
		}
		c.Set(repliesKey, replies)
		return writeJSON(c, http.StatusOK, body)
	}
}

func (s *Server) readBatch(c echo.Context, reader *bodyReader, parse parser) (batch, error) {
	body, err := reader.read(c)
	if err != nil {
		return batch{}, err
	}
	if err := s.config.Limits.checkShape(body); err != nil {
		return batch{}, err
	}
	b, err := parse(body, s.config.Limits)
	if err != nil {
		return batch{}, err
	}
	noCache := forbidsCache(c.Request().Header)
	for _, request := range b.requests {
		request.NoCache = noCache
	}
	return b, nil
}

func forbidsCache(header http.Header) bool {
	for _, line := range header.Values("Cache-Control") {
		for directive := range strings.SplitSeq(strings.ToLower(line), ",") {
			if directive = strings.TrimSpace(directive); directive == "no-cache" || directive == "no-store" {
				return true
			}
		}
	}
	return false
}

func (s *Server) listModels(c echo.Context) error {
	roster := s.roster.Load()
	if roster == nil {
		return errLoading
	}
	cards := make([]any, len(roster.cards))
	for i, card := range roster.cards {
		if cards[i] = card; s.config.StrictJev {
			cards[i] = card.jevCard
		}
	}
	return c.JSON(http.StatusOK, map[string]any{"models": cards})
}

func writeJSON(c echo.Context, status int, body []byte) error {
	// A client that stops reading must not hold up a drain. A writer that has
	// no deadlines works without one.
	_ = http.NewResponseController(c.Response()).SetWriteDeadline(time.Now().Add(writeTimeout))
	return c.JSONBlob(status, append(body, '\n'))
}
