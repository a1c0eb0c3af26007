package weights

import (
	"context"
	"path"
)

// Subfolder is the files in one folder of a source.
type Subfolder struct {
	Source
	Name string
}

func (s Subfolder) Fetch(ctx context.Context, name string) (string, error) {
	return s.Source.Fetch(ctx, path.Join(s.Name, name))
}

func (s Subfolder) Stat(ctx context.Context, name string) (int64, bool, error) {
	return s.Source.Stat(ctx, path.Join(s.Name, name))
}
