package queueing

import "sync/atomic"

// Executions counts the compiled graphs that this process has run, on all models and
// devices, loading included. It is here so that a server can report it and link no engine.
var Executions atomic.Uint64
