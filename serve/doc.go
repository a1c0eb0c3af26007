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
// serving, and call [Server.Load], which also warms them up.
//
// The zero [Config] needs no key and has [DefaultLimits]. A Server does not own
// its models: close them once Serve has returned.
//
// docs/api.md describes the routes, and docs/server.md the queue and the limits.
package serve
