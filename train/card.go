package train

import (
	"fmt"
	"strings"

	"gavel/internal/plain"
	"gavel/model/head"
)

const cardText = `# A trained head

` + "`gavel train` wrote this folder, and `gavel serve FOLDER` serves it." + ` It answers only the
questions below, as gavel_head.json words them.

Its encoder is %s.

## What it holds of your text

It holds the questions, and no row as text. From the rows it keeps:

- %s words, parts of words and pairs of them. Anyone with the encoder's tokenizer can read them.
  They include names and numbers, and rare pairs can be joined back into sentences.
- The vectors of %s rows, from which much of a short text can be recovered.

So share it only with those who may read the rows.
`

// card is the folder's README. It has no date and no path, so that the same rows give the same folder.
func (r *Report) card(h *head.Head) string {
	encoder := "the copy in the folder `encoder`"
	if h.Encoder.ID != "" {
		encoder = fmt.Sprintf("%s, at revision %s", h.Encoder.ID, h.Encoder.Revision)
	}
	width := len(h.Questions[0].Dense) / len(h.Questions[0].Options)
	var card strings.Builder
	fmt.Fprintf(&card, cardText, encoder, plain.Count(len(h.NGrams.Known)), plain.Count(len(h.Examples)/width))
	for _, q := range r.Questions {
		fmt.Fprintf(&card, "\n## Question: %s\n\n- %s\n", escapeMarkdown(q.ID), strings.Join(q.figures(), "\n- "))
	}
	return card.String()
}

var escapeMarkdown = strings.NewReplacer(`\`, `\\`, "<", `\<`, "[", `\[`, "`", "\\`", "*", `\*`, "&", `\&`).Replace
