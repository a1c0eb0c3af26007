package serve

import (
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"gavel/model"
)

type jevCard struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	ReleaseDate string `json:"release_date"`
}

// card is an entry of GET /v1/models.
type card struct {
	jevCard
	Family      string `json:"x_family"`
	Source      string `json:"x_source"`
	Revision    string `json:"x_revision"`
	Device      string `json:"x_device"`
	Precision   string `json:"x_precision"`
	Fingerprint string `json:"x_fingerprint,omitempty"`
	// Questions are the only ones that a trained head answers.
	Questions *model.Value `json:"x_questions,omitempty"`
}

func newCard(name, description string, info model.Info) card {
	// Jev's clients require a date and a checkpoint has none, so it is the day of loading.
	today := time.Now().UTC().Format(time.DateOnly)
	c := card{
		jevCard: jevCard{name, description, today},
		Family:  info.Family, Source: info.Source, Revision: info.Revision,
		Device: info.Device, Precision: info.Precision, Fingerprint: info.Fingerprint,
	}
	if info.Fit != nil && len(info.Fit.Trained) > 0 {
		c.Questions = new(model.QuestionsValue(info.Fit.Trained))
	}
	return c
}

// openAICard is an entry of OpenAI's list of models.
type openAICard struct {
	ID      string `json:"id"`
	Object  string `json:"object"`
	Created int64  `json:"created"`
	OwnedBy string `json:"owned_by"`
}

// listModels gives Jev's list and OpenAI's in one reply, since their keys differ.
func (s *Server) listModels(c echo.Context) error {
	set := s.models.Load()
	if set == nil {
		return errLoading
	}
	cards := make([]any, len(set.cards))
	data := make([]openAICard, len(set.cards))
	for i, card := range set.cards {
		cards[i] = card
		if s.config.StrictJev {
			cards[i] = card.jevCard
		}
		day, _ := time.Parse(time.DateOnly, card.ReleaseDate)
		data[i] = openAICard{ID: card.Name, Object: "model", Created: day.Unix(), OwnedBy: "gavel"}
	}
	list := map[string]any{"models": cards}
	if !s.config.StrictJev || isOpenAIClient(c.Request()) {
		list["object"] = "list"
		list["data"] = data
	}
	return c.JSON(http.StatusOK, list)
}
