package serve

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"gavel/model"
	"gavel/model/family/alias"
	"gavel/model/tree"
)

// route says which model would answer a request, and why. It runs none.
func (s *Server) route(c echo.Context) error {
	l := s.leaseFor(c)
	defer l.end()
	body, err := s.receiveJSON(c, l, 1)
	if err != nil {
		return err
	}
	request, explain, err := readRouteRequest(body)
	if err != nil {
		return err
	}
	set := s.models.Load()
	if set == nil {
		return errLoading
	}
	if err := s.checkCall(c.Request().Context(), l, single(request)); err != nil {
		return err
	}
	named, err := set.find(request.Model)
	if err != nil {
		return err
	}
	m, routing := named.pick(request)

	reason := "named"
	var diagnostic object
	switch {
	case routing != "":
		reason = routing
		diagnostic.add("router", model.Text(named.info.Name))
		diagnostic.add("reason", model.Text(routing))
	case set.byName[request.Model] != nil:
	case alias.MeansDefault(request.Model):
		reason = "default"
	default:
		reason = "alias"
	}
	var reply object
	reply.add("model", model.Text(m.info.Name))
	reply.add("repo", model.Text(m.info.Source))
	reply.add("reason", model.Text(reason))
	if explain && diagnostic != nil {
		reply.add("diagnostic", diagnostic.value())
	} else if explain {
		reply.add("diagnostic", model.Value{})
	}
	body, err = reply.value().MarshalJSON()
	if err != nil {
		return err
	}
	l.awaitClient()
	return writeJSON(c, http.StatusOK, body)
}

// readRouteRequest takes any body for /v1/systemone, with or without its questions.
func readRouteRequest(body []byte) (request *model.Request, explain bool, err error) {
	root, err := model.ParseValue(body)
	if err != nil {
		return nil, false, err
	}
	flag := node{Value: root}.at("explain")
	if err := flag.expect("true or false", model.Bool, model.Null); err != nil {
		return nil, false, err
	}
	questions := tree.At(root, "questions")
	none := questions.Kind == model.Null || questions.Kind == model.Object && len(questions.Fields) == 0
	if none && root.Kind == model.Object {
		request, err = readWithoutQuestions(root)
	} else {
		request, err = model.ReadRequest(root)
	}
	return request, flag.Text == "true", err
}
