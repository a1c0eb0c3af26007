package serve

import "context"

// caller is who sent an HTTP request.
type caller struct {
	// name is that of its key, and empty unless the server's keys have names.
	name string
}

type callerKey struct{}

// callerName returns the name of the key that a request came with, or "".
func callerName(ctx context.Context) string {
	if from, found := ctx.Value(callerKey{}).(*caller); found {
		return from.name
	}
	return ""
}
