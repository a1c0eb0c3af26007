package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/labstack/echo/v4"
	"golang.org/x/sync/semaphore"

	"gavel/model"
	"gavel/serve/internal/queue"
)

const (
	maxHeaderBytes = 64 << 10
	writeTimeout   = time.Minute
	// idleTimeout outlasts the 30 s for which Jev's Python SDK keeps a connection.
	idleTimeout = 2 * time.Minute
)

// The tokens of a pass. Beyond these, a larger one is no faster for each token.
const (
	cpuPassTokens         = 512
	acceleratorPassTokens = 4096
)

// Config sets up a Server. The zero value works.
type Config struct {
	// APIKey, when set, is the bearer token that the routes under /v1 require.
	APIKey string
	// Overflow applies to requests that have no policy of their own.
	Overflow model.Overflow
	// DefaultModel answers to Jev's names and to requests that name no model.
	// Empty means the first one.
	DefaultModel string
	// LatencyField adds latency_ms to replies, and the header X-Inference-Time-Ms,
	// as upstream's servers do.
	LatencyField bool
	// StrictJev sends only the fields of Jev's contract, for clients that allow no others.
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
	// Log receives a line for each request, without any of its text. Nil means
	// that only failures are logged, to standard error.
	Log *slog.Logger
}

func (c Config) withDefaults() (_ Config, err error) {
	if err := c.Overflow.Validate(); err != nil {
		return c, err
	}
	if strings.TrimSpace(c.APIKey) != c.APIKey || strings.ContainsFunc(c.APIKey, unicode.IsControl) {
		return c, errors.New("the API key has a control character, or a space at one end, so no client could send it; remove that character")
	}
	if c.StrictJev && c.LatencyField {
		return c, errors.New("--latency-ms adds a field that --strict-jev forbids; drop one")
	}
	if c.BatchTokens < 0 {
		return c, errors.New("the tokens of a batch are negative; use 0 for the default")
	}
	if c.AllowedHosts, err = normalHosts(c.AllowedHosts); err != nil {
		return c, err
	}
	if c.AllowedOrigins, err = normalOrigins(c.AllowedOrigins); err != nil {
		return c, err
	}
	c.Log = cmp.Or(c.Log, slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})))
	c.Limits, err = c.Limits.withDefaults()
	return c, err
}

// Server answers requests, through one queue for each device. It does not own
// its models: close them once [Server.Serve] has returned.
type Server struct {
	config     Config
	routes     *echo.Echo
	metrics    *metrics
	bodyMemory *semaphore.Weighted
	// roster is nil until there are models.
	roster atomic.Pointer[roster]

	queuesMutex sync.Mutex
	queues      map[string]*queue.Queue
}

// New returns a server that is ready to answer with models, of which the first
// is the default. Without any it is alive but not ready, until [Server.Load].
func New(config Config, models ...model.Model) (*Server, error) {
	config, err := config.withDefaults()
	if err != nil {
		return nil, err
	}
	s := &Server{
		config: config, metrics: newMetrics(), queues: map[string]*queue.Queue{},
		bodyMemory: semaphore.NewWeighted(largeBodies * min(int64(config.Limits.BodyBytes), math.MaxInt64/largeBodies)),
	}
	s.routes = s.newRoutes()
	if len(models) > 0 {
		roster, err := s.newRoster(models)
		if err != nil {
			return nil, err
		}
		s.roster.Store(roster)
	}
	return s, nil
}

func (s *Server) queueFor(device string) *queue.Queue {
	s.queuesMutex.Lock()
	defer s.queuesMutex.Unlock()
	if s.queues[device] == nil {
		passTokens := acceleratorPassTokens
		if device == "cpu" || device == "xla" {
			passTokens = cpuPassTokens
		}
		s.queues[device] = queue.New(queue.Config{
			PassTokens: cmp.Or(s.config.BatchTokens, passTokens), Limit: s.config.Limits.QueueTokens, Watcher: queueMetrics{s.metrics, device},
		})
	}
	return s.queues[device]
}

// Load has each model answer a small request, so that no client pays for a
// first pass, and then makes the server ready with them. It may be called while
// the server is serving.
func (s *Server) Load(ctx context.Context, models ...model.Model) error {
	roster, err := s.newRoster(models)
	if err != nil {
		return err
	}
	for _, name := range roster.names {
		work := effort{limits: DefaultLimits(), admitted: true}
		if err := work.complete(ctx, []*task{{model: roster.byName[name], request: warmUpRequest()}}, 0); err != nil {
			return fmt.Errorf("warm up %s: %w", name, err)
		}
	}
	s.roster.Store(roster)
	return nil
}

func warmUpRequest() *model.Request {
	return &model.Request{
		State: model.Text("The server has just started."),
		Questions: []model.Question{{
			ID: "warm-up", Type: model.Choice, Instructions: model.Text("Is it ready?"),
			Options: []model.Option{{Label: "yes"}, {Label: "no"}},
		}},
		Overflow: model.OverflowTruncate, // A checkpoint's budgets may be of any size.
		NoCache:  true,
	}
}

// Handler returns the routes, for use in another HTTP server. Timeouts and the
// check of the Host header are then that server's to make.
func (s *Server) Handler() http.Handler { return s.routes }

// Serve answers on listener until ctx ends. It then closes the listener, waits
// for the requests in progress, and returns nil.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	address, isTCP := listener.Addr().(*net.TCPAddr)
	onLoopback := isTCP && address.IP.IsLoopback()
	if isTCP && !onLoopback && s.config.APIKey == "" {
		s.config.Log.Warn("listening beyond this machine without a key, so anyone who reaches the port can use the models; set --api-key", "address", address.String())
	}
	server := &http.Server{
		Handler: s.routes,
		// Requests outlive ctx, to finish during the drain.
		BaseContext: func(net.Listener) context.Context {
			return context.WithValue(context.Background(), loopbackKey{}, onLoopback)
		},
		MaxHeaderBytes:    maxHeaderBytes,
		ReadHeaderTimeout: min(s.config.Limits.HeaderTime, s.config.Limits.ReadTime),
		ReadTimeout:       s.config.Limits.ReadTime,
		IdleTimeout:       idleTimeout,
		ErrorLog:          slog.NewLogLogger(s.config.Log.Handler(), slog.LevelWarn),
	}
	stopped := make(chan error, 1)
	go func() { stopped <- server.Serve(listener) }()

	// The drain has no deadline, because the caller frees the weights next.
	drain := func() error { return server.Shutdown(context.WithoutCancel(ctx)) }
	select {
	case err := <-stopped:
		return errors.Join(fmt.Errorf("serve on %s: %w", listener.Addr(), err), drain())
	case <-ctx.Done():
		if s.roster.Load() != nil {
			s.config.Log.Info("stopping once the requests in progress have finished")
		}
		drained := drain()
		if err := <-stopped; !errors.Is(err, http.ErrServerClosed) {
			return errors.Join(err, drained)
		}
		return drained
	}
}
