// Package model is gavel's vocabulary: a [Request] asks typed questions about a
// state, a [Model] reads it in one pass, and a [Result] holds a probability for
// every option.
//
// # Deciding
//
// [gavel/model/catalog.Open] opens a model by name, and [Decide] asks it:
//
//	m, err := catalog.Open(ctx, catalog.Default, catalog.Options{})
//	...
//	defer m.Close()
//	result, err := model.Decide(ctx, m, request)
//
// Build a request as a struct, or read Jev's JSON with [ParseRequest]. A state,
// instructions and descriptions are each a [Value]: [Text] makes one of a string,
// and [ParseValue] of JSON.
//
// # Questions and answers
//
// Result.Answers follows the order of the questions. Read each by its type:
//
//	Choice  one of several labels        Answer.Choice
//	Score   a level on an ordered scale  Answer.Score
//	Noul    whether a statement holds    Answer.Noul
//
// [Answer.Confidence] says how far the probabilities are from an even spread.
// Input beyond a model's token budgets is handled as [Request.Overflow] says, and
// [Usage] reports what was done to it.
//
// # Errors
//
// A [*RequestError], a [*TooLongError] or an [*UnsupportedError] is the request's
// fault, and the same request will fail again. Match them with [errors.As].
//
// # Other packages
//
// A Model is safe for concurrent use, but [gavel/serve] adds a queue that batches
// callers, limits, and HTTP. [gavel/calibrate] fits probabilities to your own labels.
//
// [Row], [Output], [Runner] and [NewAnswer] are for those who implement or wrap a Model.
package model
