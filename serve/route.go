package serve

import (
	"net/http"

	"gavel/model"
	"gavel/model/family/alias"
	"gavel/model/tree"
)

// route says which model would answer a request, and why. It runs none.
func (s *Server) route(x *exchange) error {
	body, err := s.receiveJSON(x, 1)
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
	if err := s.checkCall(x.ctx(), x.lease, single(request)); err != nil {
		return err
	}
	named, err := set.find(request.Model)
	if err != nil {
		return err
	}
	m, routing := named.pick(request)

	reason := "named"
	var diagnostic model.Value
	switch {
	case routing != "":
		reason = routing
		diagnostic = tree.Of("router", named.info.Name, "reason", routing)
	case set.byName[request.Model] != nil:
	case alias.MeansDefault(request.Model):
		reason = "default"
	default:
		reason = "alias"
	}
	reply := tree.Of("model", m.info.Name, "repo", validText(m.info.Source), "reason", reason)
	if explain {
		tree.Add(&reply, "diagnostic", diagnostic)
	}
	return x.writeJSON(http.StatusOK, encoded(reply))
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
