package sandbox

import (
	"context"
	"errors"
	"io"

	"gavel/internal/child"
)

const role = "sql"

func init() { child.Roles[role] = work }

// work answers queries until its input ends, which it notices even in the middle of one.
func work(_ context.Context, parent child.Conn) error {
	var limits Limits
	if err := parent.Decode(&limits); err != nil {
		return err
	}
	if err := limitMemory(limits.Memory); err != nil {
		return err
	}
	if err := parent.Encode(true); err != nil {
		return err
	}
	for {
		var query Query
		err := parent.Decode(&query)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		go func() {
			result, err := run(query, limits)
			if err != nil {
				result = Result{Failure: err.Error(), MidWrite: errors.Is(err, errMidWrite)}
			}
			_ = parent.Encode(result) // A parent that has gone shows in Decode.
		}()
	}
}
