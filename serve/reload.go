package serve

import (
	"context"
	"fmt"
	"math"

	"gavel/model"
)

// Load has each model answer a few requests, so that no client pays for a first pass
// and the queue knows its speed. It then makes the server ready with them.
//
// It may be called while the server is serving, to replace its models. Each request is answered
// wholly by the old ones or wholly by the new. Load returns once the last request has left the
// old ones, which may then be closed. With an error, they go on answering.
func (s *Server) Load(ctx context.Context, models ...model.Model) error {
	set, err := s.newModelSet(models)
	if err != nil {
		return err
	}
	for _, m := range set.models {
		if err := warmUp(ctx, m); err != nil {
			set.retire()
			return fmt.Errorf("warm up %s: %w", m.info.Name, err)
		}
	}
	old := s.models.Swap(set)
	if old != nil {
		old.retire()
	}
	return nil
}

// acquireModels returns the present models, which stay open until they are released.
func (s *Server) acquireModels() (*modelSet, error) {
	for {
		set := s.models.Load()
		if set == nil {
			return nil, errLoading
		}
		// This fails only for a set that has just been replaced.
		if set.inUse.TryAcquire(1) {
			return set, nil
		}
	}
}

func (set *modelSet) release() { set.inUse.Release(1) }

// retire waits for the set's last request. No other can start after it.
func (set *modelSet) retire() {
	_ = set.inUse.Acquire(context.Background(), math.MaxInt64) // That context never ends.
	for _, m := range set.models {
		m.queue.Forget(m)
	}
}
