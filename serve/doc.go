// Package serve answers Jev's HTTP API with loaded models, through a queue that
// batches requests for each device.
//
// Open models with [gavel/model/catalog.Open], and pass them to [New]. Then
//
//   - [Server.Serve] answers on a listener until its context ends, and drains;
//   - [Server.Handler] mounts the routes in an HTTP server of your own;
//   - [Server.Decide] uses the queue and the limits with no HTTP at all.
//
// To answer health probes while models load, call New without any, start
// serving, and call [Server.Load], which also warms them up. Calling it again
// replaces the models, and fails no request.
//
// The zero [Config] needs no key and has [DefaultLimits]. A Server does not own
// its models: close them once Serve has returned.
//
// A request's way through the package: routes.go reads it in its dialect, decide.go has the
// models answer it through compute.go, fallback.go sends on what they could not, and observe.go
// writes the metrics and the logs. A new route is a line in routes.go, with a dialect if it asks questions.
package serve
