package serve

import "gavel/model"

// dialect reads the body of one route. All else is shared: the limits, the queue,
// the fallback, the timing and the metrics.
type dialect func(root model.Value, limits Limits) (call, error)

// call is what one HTTP request asks for.
type call struct {
	requests []*model.Request
	// together, unless 0, is the most requests that are computed together.
	together int
	// locate puts the error of one of the requests in the dialect's terms.
	locate func(err error, request int) error
	// encode takes a reply for each request. [inputSize] must bound what it writes,
	// after multiplying by replyScale if that is set.
	encode     func([]Reply) ([]byte, error)
	replyScale int
	// shape is that of its errors. It counts even if the body was refused.
	shape shape
}

// readSystemOne reads Jev's own dialect.
func readSystemOne(root model.Value, _ Limits) (call, error) {
	request, err := model.ReadRequest(root)
	return single(request), err
}

func single(request *model.Request) call {
	return call{
		requests: []*model.Request{request},
		locate:   locateNothing,
		encode:   func(replies []Reply) ([]byte, error) { return replies[0].MarshalJSON() },
	}
}

func locateNothing(err error, _ int) error { return err }
