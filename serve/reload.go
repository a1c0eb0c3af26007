package serve

import (
	"context"
	"fmt"

	"gavel/model"
)

// Load has each model answer a few requests, so that no client pays for a first pass
// and the queue knows its speed. It then makes the server ready with them. It may be
// called while the server is serving.
func (s *Server) Load(ctx context.Context, models ...model.Model) error {
	set, err := s.newModelSet(models)
	if err != nil {
		return err
	}
	for _, name := range set.names {
		if err := warmUp(ctx, set.byName[name]); err != nil {
			return fmt.Errorf("warm up %s: %w", name, err)
		}
	}
	s.models.Store(set)
	return nil
}
