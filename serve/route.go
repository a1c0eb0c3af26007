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
	e, end := s.expenseOf(c)
	defer end()
	defer e.account.AwaitClient() // to read a refusal

	var explain bool
	asked, err := s.readCall(c, e, func(body []byte, _ Limits) (_ call, err error) {
		var request *model.Request
		request, explain, err = readRouteRequest(body)
		return single(request), err
	})
	if err != nil {
		return err
	}
	set, _, err := s.allow(c.Request().Context(), asked, e)
	if err != nil {
		return err
	}
	request := asked.requests[0]
	m, routing, err := set.pick(request)
	if err != nil {
		return err
	}
	e.prepared()

	reason, diagnostic := "named", model.Value{}
	switch {
	case routing != "":
		router := set.lookUp(request.Model).info.Name
		reason, diagnostic = routing, tree.With(tree.Of("router", model.Text(router)), "reason", model.Text(routing))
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
	if explain {
		reply.add("diagnostic", diagnostic)
	}
	body, err := reply.value().MarshalJSON()
	if err != nil {
		return err
	}
	e.account.AwaitClient()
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
	if none := questions.Kind == model.Null || questions.Kind == model.Object && len(questions.Fields) == 0; none && root.Kind == model.Object {
		request, err = parseWithoutQuestions(root)
	} else {
		request, err = model.ParseRequest(body)
	}
	return request, flag.Text == "true", err
}
