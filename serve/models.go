package serve

import (
	"net/http"
	"time"

	"github.com/labstack/echo/v4"
)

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
	cards, data := make([]any, len(set.cards)), make([]openAICard, len(set.cards))
	for i, card := range set.cards {
		if cards[i] = card; s.config.StrictJev {
			cards[i] = card.jevCard
		}
		day, _ := time.Parse(time.DateOnly, card.ReleaseDate)
		data[i] = openAICard{ID: card.Name, Object: "model", Created: day.Unix(), OwnedBy: "gavel"}
	}
	list := map[string]any{"models": cards}
	if !s.config.StrictJev || isOpenAIClient(c.Request()) {
		list["object"], list["data"] = "list", data
	}
	return c.JSON(http.StatusOK, list)
}
