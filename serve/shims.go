package serve

import (
	"cmp"
	"context"
	"slices"

	"github.com/labstack/echo/v4"

	"gavel/model"
)

// These are the names of the routes that do not yet use a lease.

const (
	jsonBytesPerEffort = 8
	effortPerEntry     = 8
	perParsedByte      = perJSONByte
	perParsedEntry     = perJSONEntry
	perKeptEntry       = perJSONEntry
	perScrape          = 512 << 10
)

type lanes struct{}

func newLanes() lanes { return lanes{} }

type expense = lease

func (s *Server) expenseOf(c echo.Context) (*expense, func()) {
	l := s.leaseFor(c)
	return l, l.end
}

func (l *lease) hold(bytes int) error { return l.reserve(bytes) }

func systemOneBatch(body []byte, limits Limits) (call, error) {
	root, err := model.ParseValue(body)
	if err != nil {
		return call{}, err
	}
	return readBatch(root, limits)
}

func (s inputSize) effort() int                { return 0 }
func (s inputSize) whilePlanned() int          { return s.text * perTokenizedByte }
func (s inputSize) whileAnswered(_, _ int) int { return (s.text + s.reply) * perTextByte }

type effort struct {
	limits         Limits
	computation    computation
	tasks, waiting []*task
	rows, tokens   int
	timing         Timing
	failed         *task
}

func (e *effort) end() {
	e.timing = e.computation.timing
	for _, t := range e.tasks {
		if t.failed {
			e.failed = t
		}
	}
	e.computation.end(e.tasks)
}

func (e *effort) plan(ctx context.Context, tasks []*task) (err error) {
	e.tasks = tasks
	e.computation.limits = e.limits
	e.waiting, err = e.computation.advance(ctx, tasks)
	return err
}

func (e *effort) complete(ctx context.Context, client string, together int) error {
	e.computation.lease = &lease{client: client}
	if err := e.computation.admit(ctx, e.waiting); err != nil {
		return err
	}
	for chunk := range slices.Chunk(e.waiting, cmp.Or(together, len(e.waiting), 1)) {
		if err := e.computation.finish(ctx, chunk); err != nil {
			return err
		}
	}
	return nil
}
