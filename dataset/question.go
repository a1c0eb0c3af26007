package dataset

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"gavel/internal/plain"
	"gavel/model"
	"gavel/model/tree"
)

// Question is what scoring an answer and prompting a chat model need to know.
type Question struct {
	ID           string
	Type         model.Type
	Instructions string
	// Labels are a choice's own, a score's "0", "1", ..., or "false" and "true".
	Labels, Descriptions []string
	// firstLevel is the number that a file gives a score's lowest level.
	firstLevel int
}

// Questions reads a request's questions. Whether its other fields are acceptable
// is each server's business.
func Questions(request model.Value) ([]Question, error) {
	bare := tree.Of("state", "", "questions", tree.At(request, "questions"))
	parsed, err := model.ParseRequest(tree.JSON(bare))
	if err != nil {
		return nil, err
	}
	return QuestionsOf(parsed), nil
}

// QuestionsOf returns the questions of a parsed request.
func QuestionsOf(request *model.Request) (questions []Question) {
	for _, asked := range request.Questions {
		q := Question{ID: asked.ID, Type: asked.Type, Instructions: tree.Text(asked.Instructions)}
		for _, option := range asked.Options {
			q.Labels = append(q.Labels, option.Label)
			q.Descriptions = append(q.Descriptions, tree.Text(option.Description))
		}
		questions = append(questions, q)
	}
	return questions
}

// sameAs reports whether two questions differ at most in their ids and in the order of a choice's options.
func (q *Question) sameAs(other Question) bool {
	if q.Type != other.Type || q.Instructions != other.Instructions || len(q.Labels) != len(other.Labels) {
		return false
	}
	for i, label := range q.Labels {
		at := slices.Index(other.Labels, label)
		if at < 0 || q.Descriptions[i] != other.Descriptions[at] {
			return false
		}
	}
	return true
}

var noulWords = map[string]string{
	"true": "true", "yes": "true", "y": "true", "t": "true", "1": "true", "1.0": "true",
	"false": "false", "no": "false", "n": "false", "f": "false", "0": "false", "0.0": "false",
}

// Match returns the label that a person or a chat model meant by text.
func (q *Question) Match(text string) (string, error) {
	names := q.Names()
	if i := slices.Index(names, text); i >= 0 {
		return q.Labels[i], nil
	}
	wanted := fold(text)
	if label, ok := noulWords[wanted]; ok && q.Type == model.Noul {
		return label, nil
	}
	var found []string
	for i, label := range q.Labels {
		isLevelText := q.Type == model.Score && wanted == fold(q.Descriptions[i])
		if wanted == fold(names[i]) || sameNumber(wanted, names[i]) || isLevelText {
			found = append(found, label)
		}
	}
	switch len(found) {
	case 1:
		return found[0], nil
	case 0:
		options := plain.Line(plain.Shorten(strings.Join(names, ", "), 200))
		return "", fmt.Errorf("%q is not one of the options (%s)", plain.Shorten(text, 60), options)
	default:
		return "", fmt.Errorf("%q could mean any of %q", text, found)
	}
}

// Names are the options as people write them: the labels, except for a score
// whose levels are themselves numbers, where "1" must not mean the second level.
func (q *Question) Names() []string {
	if q.Type != model.Score {
		return q.Labels
	}
	if q.hasNumberLevels() {
		return q.Descriptions
	}
	names := make([]string, len(q.Labels))
	for i := range names {
		names[i] = strconv.Itoa(q.firstLevel + i)
	}
	return names
}

func (q *Question) hasNumberLevels() bool {
	return slices.ContainsFunc(q.Descriptions, func(text string) bool { return sameNumber(text, text) })
}

// countsLevels reports whether people give q's answers by their position.
func (q *Question) countsLevels() bool { return q.Type == model.Score && !q.hasNumberLevels() }

// findFirstLevel tells from a 0, or from the number of the levels, how labels count.
func (q *Question) findFirstLevel(has func(label int) bool, given string) (int, error) {
	switch {
	case !q.countsLevels():
		return 0, nil
	case given == "0" || given == "1":
		return strconv.Atoi(given)
	case given != "":
		return 0, fmt.Errorf("--first-level is %q; give 0 or 1", given)
	case has(0):
		return 0, nil
	case has(len(q.Labels)):
		return 1, nil
	}
	for n := 1; n < len(q.Labels); n++ {
		if has(n) {
			return 0, fmt.Errorf("the label %d could mean %.60q, counting from 0, or %.60q, counting from 1; "+
				"set --first-level, or write the levels' text", n, q.Descriptions[n], q.Descriptions[n-1])
		}
	}
	return 0, nil
}

func sameNumber(a, b string) bool {
	x, errX := strconv.ParseFloat(a, 64)
	y, errY := strconv.ParseFloat(b, 64)
	return errX == nil && errY == nil && x == y
}

// fold hides differences of case, spacing, width and Unicode composition.
func fold(text string) string {
	return strings.ToLower(norm.NFKC.String(strings.Join(strings.Fields(text), " ")))
}
