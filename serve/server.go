package serve

import (
	"cmp"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"sync"
	"sync/atomic"

	"github.com/klauspost/compress/zstd"
	"github.com/labstack/echo/v4"
	"golang.org/x/sync/semaphore"

	"gavel/model"
	"gavel/serve/internal/ledger"
	"gavel/serve/internal/logfile"
	"gavel/serve/internal/queue"
)

// The tokens of a pass. Beyond these, a larger one is no faster for each token.
var passTokens = map[string]int{"cpu": 512, "xla": 1024}

const acceleratorPassTokens = 4096

// Config sets up a Server. The zero value works.
type Config struct {
	// APIKey, when set, is the bearer token that /mcp and the routes under /v1 require.
	APIKey string
	// Keys are more such tokens, which may name their callers.
	Keys []Key
	// Overflow applies to requests that have no policy of their own.
	Overflow model.Overflow
	// DefaultModel answers to Jev's names and to requests that name no model.
	// Empty means the first one.
	DefaultModel string
	// LatencyField adds latency_ms to replies, and the header X-Inference-Time-Ms,
	// as upstream's servers do.
	LatencyField bool
	// StrictJev sends only the fields of Jev's contract, for clients that allow no others.
	// It also sets [model.Request.HideIDs], as that contract asks.
	StrictJev bool
	// AllowedHosts are the names, besides this machine's, that a server on a
	// loopback address answers to. "*" is any.
	AllowedHosts []string
	// AllowedOrigins are the sites whose pages may call the server. "*" is any,
	// and "moz-extension://*" any of that scheme.
	AllowedOrigins []string
	// BatchTokens is the size up to which rows share a pass. 0 suits the device.
	BatchTokens int
	Limits      Limits
	// Fallback, if set, answers the questions that a model is unsure of.
	Fallback *Fallback
	// DecisionLog, if set, is a file to which each HTTP request for answers is appended, with its
	// reply. It holds callers' text. End such a server with [Server.Close].
	DecisionLog string
	// Log receives a line for each request, without any of its text. Nil means
	// that only failures are logged, to standard error.
	Log *slog.Logger
}

func (c Config) withDefaults() (_ Config, err error) {
	if err := c.Overflow.Validate(); err != nil {
		return c, err
	}
	if c.StrictJev && c.LatencyField {
		return c, errors.New("--latency-ms adds a field that --strict-jev forbids; drop one")
	}
	if c.BatchTokens < 0 {
		return c, errors.New("the tokens of a batch are negative; use 0 for the default")
	}
	c.AllowedHosts, err = normalHosts(c.AllowedHosts)
	if err != nil {
		return c, err
	}
	c.AllowedOrigins, err = normalOrigins(c.AllowedOrigins)
	if err != nil {
		return c, err
	}
	c.Fallback, err = c.Fallback.withDefaults()
	if err != nil {
		return c, err
	}
	c.Log = cmp.Or(c.Log, slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})))
	c.Limits, err = c.Limits.withDefaults()
	return c, err
}

// Server answers requests, through one queue for each device. It does not own
// its models: close them once [Server.Serve] has returned.
type Server struct {
	config  Config
	routes  *echo.Echo
	metrics *metrics
	memory  *ledger.Ledger
	zstd    *zstd.Decoder
	keys    atomic.Pointer[keyNames]
	shadows *shadows
	// fallbackCalls is nil without a fallback, and decisionLog without its file.
	fallbackCalls *semaphore.Weighted
	decisionLog   *logfile.Log
	// models is nil until there are models.
	models atomic.Pointer[modelSet]

	queuesMutex sync.Mutex
	queues      map[string]*queue.Queue
}

// New returns a server that is ready to answer with models, of which the first
// is the default. Without any it is alive but not ready, until [Server.Load], which
// also measures their speed: here the queue learns that from the first request.
func New(config Config, models ...model.Model) (*Server, error) {
	config, err := config.withDefaults()
	if err != nil {
		return nil, err
	}
	s := &Server{
		config:  config,
		queues:  map[string]*queue.Queue{},
		memory:  ledger.New(config.Limits.RequestMemory),
		shadows: newShadows(),
	}
	s.metrics = newMetrics(s.memory, config)
	s.zstd, err = newZstdDecoder()
	if err != nil {
		return nil, err
	}
	if err := s.SetKeys(config.Keys); err != nil {
		return nil, err
	}
	if config.Fallback != nil {
		s.fallbackCalls = semaphore.NewWeighted(int64(config.Fallback.InFlight))
	}
	s.routes = s.newRoutes()
	if len(models) > 0 {
		set, err := s.newModelSet(models)
		if err != nil {
			return nil, err
		}
		s.models.Store(set)
	}
	if err := s.openDecisionLog(); err != nil {
		return nil, err
	}
	return s, nil
}

// Close waits for the shadows that are left, and writes the rest of the decision log.
// No request may be in progress. A server with neither need not be closed.
func (s *Server) Close() {
	s.shadows.running.Wait()
	if s.decisionLog != nil && !s.decisionLog.Close() {
		s.config.Log.Warn("the last lines of the decision log were lost, since its disk is stuck")
	}
}

func (s *Server) queueFor(device string) *queue.Queue {
	s.queuesMutex.Lock()
	defer s.queuesMutex.Unlock()
	if s.queues[device] == nil {
		s.queues[device] = queue.New(queue.Config{
			PassTokens: cmp.Or(s.config.BatchTokens, passTokens[device], acceleratorPassTokens),
			Packs:      device != "cpu",
			Limit:      s.config.Limits.QueueTokens,
			Computed:   s.metrics.observePass,
		})
		s.metrics.watch(device, s.queues[device])
	}
	return s.queues[device]
}

// Handler returns the routes, for use in another HTTP server. Timeouts, the number of
// connections and the check of the Host header are then that server's to look after.
func (s *Server) Handler() http.Handler { return s.routes }
