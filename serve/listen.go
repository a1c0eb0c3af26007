package serve

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"
)

const (
	maxHeaderBytes = 64 << 10
	writeTimeout   = time.Minute
	// idleTimeout outlasts the 30 s for which Jev's Python SDK keeps a connection.
	idleTimeout = 2 * time.Minute
	// drainSilence is how long a drain waits for a client that neither sends nor reads.
	drainSilence = 2 * time.Second
)

var errStopping = typedRefusal(http.StatusServiceUnavailable, "server_stopping",
	"the server is stopping, and could not finish this request in time; send it again")

// Serve answers on listener until ctx ends. It then closes the listener, gives the
// requests in progress [Limits.DrainTime], and returns nil once no pass is running.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	address, isTCP := listener.Addr().(*net.TCPAddr)
	onLoopback := isTCP && address.IP.IsLoopback()
	if isTCP && !onLoopback && !s.needsKey() {
		s.config.Log.Warn("listening beyond this machine without a key, "+
			"so anyone who reaches the port can use the models; set --api-key", "address", address.String())
	}
	// Requests outlive ctx, to finish during the drain.
	requests, abandon := context.WithCancelCause(context.WithValue(context.Background(), loopbackKey{}, onLoopback))
	defer abandon(nil)
	server := &http.Server{
		Handler:           s.routes,
		BaseContext:       func(net.Listener) context.Context { return requests },
		ConnContext:       withConnection,
		ConnState:         followConnection,
		MaxHeaderBytes:    maxHeaderBytes,
		ReadHeaderTimeout: min(s.config.Limits.HeaderTime, s.config.Limits.ReadTime),
		ReadTimeout:       s.config.Limits.ReadTime,
		WriteTimeout:      writeTimeout,
		IdleTimeout:       idleTimeout,
		ErrorLog:          slog.NewLogLogger(s.config.Log.Handler(), slog.LevelWarn),
	}
	stopped := make(chan error, 1)
	go func() { stopped <- server.Serve(countingListener{listener, s.memory}) }()

	select {
	case err := <-stopped:
		return errors.Join(fmt.Errorf("serve on %s: %w", listener.Addr(), err), s.drain(server, abandon))
	case <-ctx.Done():
		if s.models.Load() != nil {
			s.config.Log.Info("stopping once the requests in progress have finished")
		}
		drained := s.drain(server, abandon)
		if err := <-stopped; !errors.Is(err, http.ErrServerClosed) {
			return errors.Join(err, drained)
		}
		return drained
	}
}

// drain gives requests four fifths of the drain time, and clients a tenth more to
// read that theirs was not finished. It outwaits every handler and shadow, because
// the caller frees the weights next.
func (s *Server) drain(server *http.Server, abandon context.CancelCauseFunc) error {
	limit := s.config.Limits.DrainTime
	start := time.Now()
	outOfTime := time.AfterFunc(limit/5*4, func() {
		abandon(errStopping)
		s.shadows.abandon()
	})
	defer outOfTime.Stop()
	drained := make(chan error, 1)
	go func() { drained <- server.Shutdown(context.Background()) }()
	for {
		select {
		case err := <-drained:
			s.shadows.running.Wait()
			return err
		case <-time.After(max(min(limit/50, 100*time.Millisecond), time.Millisecond)):
		}
		if time.Since(start) < limit/10*9 {
			s.memory.EvictSilent(drainSilence)
		} else {
			s.memory.EvictSilent(0)
		}
	}
}
