package serve

import (
	"fmt"
	"runtime/debug"

	"github.com/labstack/echo/v4"
)

// panicError is a panic that ended one request.
type panicError struct {
	value any
	stack []byte
}

func (e *panicError) Error() string { return fmt.Sprintf("panic: %v\n%s", e.value, e.stack) }

// catchPanic, when deferred, turns a panic into an error.
func catchPanic(err *error) {
	if value := recover(); value != nil {
		*err = &panicError{value, debug.Stack()}
	}
}

func containPanics(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) (err error) {
		defer catchPanic(&err)
		return next(c)
	}
}
