package serve

import (
	"net/http"
	"strings"
	"time"

	"gavel/model"
	"gavel/model/tree"
)

// card is an entry of GET /v1/models.
type card struct {
	name, description string
	info              model.Info
}

func (c card) value(released time.Time, strict bool) model.Value {
	o := tree.Of("name", c.name, "description", validText(c.description))
	tree.Add(&o, "release_date", released.Format(time.DateOnly))
	if strict {
		return o
	}
	tree.Add(&o, "x_family", c.info.Family, "x_source", validText(c.info.Source), "x_revision", c.info.Revision)
	tree.Add(&o, "x_device", c.info.Device, "x_precision", c.info.Precision)
	if c.info.Fingerprint != "" {
		tree.Add(&o, "x_fingerprint", c.info.Fingerprint)
	}
	if questions := TrainedQuestions(c.info); questions.Kind != model.Null {
		tree.Add(&o, "x_questions", questions)
	}
	return o
}

// validText is for a path or another server's reply, which need not be UTF-8.
func validText(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

// TrainedQuestions returns the only questions that a trained head answers, as a
// request has them, and null for any other model.
func TrainedQuestions(info model.Info) model.Value {
	if info.Fit == nil || len(info.Fit.Trained) == 0 {
		return model.Value{}
	}
	return model.QuestionsValue(info.Fit.Trained)
}

// listModels gives Jev's list and OpenAI's in one reply, since their keys differ.
func (s *Server) listModels(x *exchange) error {
	set := s.models.Load()
	if set == nil {
		return errLoading
	}
	// Jev's clients require a date and a checkpoint has none, so it is the day of loading.
	day := set.loaded.UTC().Truncate(24 * time.Hour)
	var jev, openAI []model.Value
	for _, c := range set.cards {
		jev = append(jev, c.value(day, s.config.StrictJev))
		entry := tree.Of("id", c.name, "object", "model", "created", int(day.Unix()), "owned_by", "gavel")
		openAI = append(openAI, entry)
	}
	list := map[string]any{"models": jev}
	if !s.config.StrictJev || isOpenAIClient(x.Request()) {
		list["object"] = "list"
		list["data"] = openAI
	}
	return x.JSON(http.StatusOK, list)
}
