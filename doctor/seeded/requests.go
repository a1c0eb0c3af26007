package seeded

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"

	"gavel/model"
	"gavel/tokenize"
)

// cell has the layout of the benchmark's cell of its name. Sizes are in words of
// one token each, so that all its requests are equally long.
type cell struct {
	name                string
	state, instructions int
	questions           []layout
	headMaxLen          int
}

type layout struct {
	kind    model.Type
	options int
	// description is the length of each option's.
	description int
}

var cells = []cell{
	{"short", 16, 7, []layout{{model.Choice, 4, 3}}, 0},
	{"route", 21, 10, []layout{{model.Choice, 11, 26}}, 404},
	{"multi", 234, 7, []layout{
		{model.Choice, 4, 3}, {model.Noul, 2, 0}, {model.Noul, 2, 0}, {model.Score, 4, 2}, {model.Choice, 4, 0},
	}, 0},
}

// Cell is requests of one layout. As in the benchmark, the questions stay and the
// state changes.
type Cell struct {
	Name     string
	Requests []*model.Request
}

// Cells returns short, route and multi, with count requests each.
func Cells(tokenizer tokenize.Tokenizer, count int) ([]Cell, error) {
	words := singleTokenWords(tokenizer)
	if len(words) < 50 {
		return nil, errors.New("the built-in tokenizer has too few whole words to make requests of")
	}
	made := make([]Cell, len(cells))
	for i, c := range cells {
		random := rand.New(rand.NewPCG(uint64(i), 0))
		text := func(length int) model.Value {
			if length == 0 {
				return model.Value{}
			}
			picked := []string{"a"} // one token even with no space before it
			for len(picked) < length {
				picked = append(picked, words[random.IntN(len(words))])
			}
			return model.Text(strings.Join(picked, " "))
		}
		var questions []model.Question
		for n, l := range c.questions {
			q := model.Question{ID: fmt.Sprint("q", n), Type: l.kind, Instructions: text(c.instructions)}
			for option := range l.options {
				description := text(l.description)
				q.Options = append(q.Options, model.Option{Label: label(l.kind, option), Description: description})
			}
			questions = append(questions, q)
		}
		made[i].Name = c.name
		for range count {
			request := &model.Request{State: text(c.state), Questions: questions, HeadMaxLen: c.headMaxLen}
			made[i].Requests = append(made[i].Requests, request)
		}
	}
	return made, nil
}

func label(kind model.Type, option int) string {
	switch kind {
	case model.Noul:
		return strconv.FormatBool(option == 1)
	case model.Score:
		return strconv.Itoa(option)
	default:
		return string(rune('a' + option))
	}
}

// singleTokenWords finds the words of up to three letters that are one token after a space.
func singleTokenWords(tokenizer tokenize.Tokenizer) (words []string) {
	var extend func(start string)
	extend = func(start string) {
		for letter := 'a'; letter <= 'z'; letter++ {
			word := start + string(letter)
			if ids, err := tokenizer.Encode(" " + word); err == nil && len(ids) == 1 {
				words = append(words, word)
			}
			if len(word) < 3 {
				extend(word)
			}
		}
	}
	extend("")
	return words
}
