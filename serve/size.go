package serve

import "gavel/model"

// The most that a reply writes besides what it repeats of the request.
const (
	replyBytesPerState  = 1024
	replyBytesPerAnswer = 1024
	replyBytesPerOption = 32
	// An id names its answer, and may be in three lists of the usage.
	idRepeats = 4
)

// inputSize is what can be known of a call's cost before its text is tokenized.
type inputSize struct {
	rows int
	// text is what the tokenizer gets, and reply the most that the answers take as JSON.
	text, reply int
}

func (s *inputSize) add(request *model.Request, replyScale int) {
	s.text += valueBytes(request.State, 0)
	s.rows += len(request.Questions) * max(request.Orders, 1)
	reply := replyBytesPerState
	for _, q := range request.Questions {
		s.text += valueBytes(q.Instructions, 0)
		chosen := 0
		for _, option := range q.Options {
			label := quotedBytes(option.Label)
			s.text += len(option.Label) + valueBytes(option.Description, 0)
			reply += replyBytesPerOption + label
			chosen = max(chosen, label)
			if q.Type == model.Score {
				reply += label + jsonBytes(option.Description) // the legend
			}
		}
		for _, label := range q.NoulLabels {
			s.text += len(label)
		}
		reply += replyBytesPerAnswer + idRepeats*quotedBytes(q.ID) + chosen
	}
	s.reply += reply * replyScale
}

// valueBytes counts two bytes a level for each entry, because a family may indent them,
// and inside arrays and objects the control characters that it may escape.
func valueBytes(v model.Value, depth int) int {
	size := len(v.Text) + 2*depth
	if depth > 0 {
		size += escapeBytes(v.Text)
	}
	for _, item := range v.Items {
		size += valueBytes(item, depth+1)
	}
	for _, field := range v.Fields {
		size += len(field.Key) + escapeBytes(field.Key) + valueBytes(field.Value, depth+1)
	}
	return size
}

// escapeBytes is what \u0001 and its like add to a text.
func escapeBytes(text string) (more int) {
	for i := range len(text) {
		if c := text[i]; c < ' ' && c != '\n' && c != '\t' && c != '\r' {
			more += len(`\u0001`) - 1
		}
	}
	return more
}

// quotedBytes bounds a text as a JSON string, with the comma or colon after it.
func quotedBytes(text string) int {
	size := len(`"",`) + len(text) + escapeBytes(text)
	for i := range len(text) {
		if c := text[i]; c < ' ' || c == '"' || c == '\\' {
			size++
		}
	}
	return size
}

func jsonBytes(v model.Value) int {
	size := max(quotedBytes(v.Text), len("null,"))
	for _, item := range v.Items {
		size += jsonBytes(item)
	}
	for _, field := range v.Fields {
		size += quotedBytes(field.Key) + jsonBytes(field.Value)
	}
	return size
}
