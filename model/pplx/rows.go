package pplx

import (
	"cmp"
	"fmt"
	"slices"

	"gavel/model"
	"gavel/model/internal/qwenrun"
	"gavel/model/internal/work"
	"gavel/tokenize"
)

// chatTokens are the control tokens that the chat itself has.
var chatTokens = []string{"<|im_start|>", "<|im_end|>", "<think>", "</think>"}

// How the clients of chat models write an image.
var (
	imageTypes = []string{"image", "image_url", "input_image"}
	imageKeys  = []string{"image", "image_url", "url", "path", "base64", "source", "data"}
)

// rowBuilder lays out a chat for each question. Up to the end of the state they are
// alike, and a causal backbone computes that once, as their prefix.
type rowBuilder struct {
	*config
	prompt
	// tokenizer is for what a request says, in which a control token is only text.
	tokenizer  tokenize.Tokenizer
	start, end []int32
}

func newRowBuilder(tokenizer tokenize.Tokenizer, c *config) (*rowBuilder, error) {
	for _, token := range chatTokens {
		if _, known := tokenizer.ID(token); !known {
			return nil, fmt.Errorf("%s lacks the chat's token %s; "+
				"use the tokenizer that the checkpoint was trained with", qwenrun.TokenizerFile, token)
		}
	}
	p := prompts[c.Prompt]
	start, startErr := tokenizer.Encode(p.chatStart())
	end, endErr := tokenizer.Encode(chatEnd)
	spelling, err := tokenize.SpellingOut(tokenizer, chatTokens...)
	return &rowBuilder{c, p, spelling, start, end}, cmp.Or(startErr, endErr, err)
}

// rows cuts nothing under any policy, as upstream.
func (b *rowBuilder) rows(request *model.Request) (rows []model.Row, usage model.Usage, err error) {
	if err := b.check(request); err != nil {
		return nil, usage, err
	}
	tooLong := model.TooLongError{What: "the state", Limit: b.MaxLength, Remedy: "shorten it"}
	allowance := work.Allowance{Refusal: tooLong}
	state, err := allowance.Encode(b.tokenizer, b.stateText(request.State))
	if err != nil {
		return nil, usage, err
	}
	var repeated []int32
	prefix := slices.Concat(b.start, state)
	if b.Attention == nonCausal {
		prefix, repeated = nil, prefix
	}
	build := func(q model.Question, encode qwenrun.Encode) []model.Row {
		tokens := slices.Concat(repeated, encode(b.questionText(q, b.Codes)), b.end)
		return []model.Row{qwenrun.ScoredAtItsEnd(tokens, len(q.Options), b.Temperature)}
	}
	rows, err = qwenrun.Rows(request, b.tokenizer, prefix, b.MaxLength, build)
	return rows, model.Usage{InputTokens: len(prefix), StateTokens: len(state)}, err
}

func (b *rowBuilder) check(request *model.Request) error {
	if slices.ContainsFunc(request.State.Items, isImage) {
		return &model.UnsupportedError{
			Field: "state", Reason: "it is a list with an image, and gavel reads text only; remove that part",
		}
	}
	for _, q := range request.Questions {
		if len(q.Options) > len(b.Codes) {
			return &model.UnsupportedError{
				Field:  "questions." + q.ID + ".criteria",
				Reason: fmt.Sprintf("this checkpoint has codes for %d options; send no more", len(b.Codes)),
			}
		}
	}
	return nil
}

// isImage is true of a chat's part such as {"type": "image", "url": …}, which upstream would look at.
func isImage(part model.Value) bool {
	typed, hasContent := false, false
	for _, field := range part.Fields {
		typed = typed || field.Key == "type" && slices.Contains(imageTypes, field.Value.Text)
		hasContent = hasContent || slices.Contains(imageKeys, field.Key)
	}
	return typed && hasContent
}
