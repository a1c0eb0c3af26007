package clef

import (
	"fmt"
	"math"
	"slices"

	"gavel/model"
	"gavel/model/internal/qwenrun"
	"gavel/model/nn"
)

// maxScale caps both learned scales.
const maxScale = 100

// typeIndex is the order of type_embedding's rows.
var typeIndex = map[model.Type]int32{model.Noul: 0, model.Choice: 1, model.Score: 2}

// head is the joint schema head. Each W is a projection of its own:
//
//	h = Norm(Qwen(row)),  memory = W h,  last = h at the row's end
//	question = mean of h over its instructions
//	context  = mean of h over an option,  lexical = mean of its tokens' output embeddings
//
//	option = routing layers(W context + W lexical + W question, memory)
//	summary = a question's options, weighted by attention from W question
//	field = Norm(joint layers(W question + Norm(summary) + W last + its type, memory))
//
//	logit = a·cos(lexical, question + last) + gate·(b·cos(field, o) + MLP(field, o, field ⊙ o, |field − o|))
//
// where o = Norm(option). Stages do the products on the device, and the host pools between them.
type head struct {
	config
	outputRow           func(id int32) []float32
	types               *nn.Embedding
	route, join, scorer *nn.Stage

	priorScale, jointScale, gate float64
}

func newHead(parts qwenrun.Parts, c config) qwenrun.Head {
	b := binder{parts.Scope, c}
	h := &head{
		config:     c,
		outputRow:  parts.OutputRow,
		types:      b.Embedding("type_embedding", len(typeIndex), c.Width),
		route:      b.routeStage(),
		join:       b.joinStage(),
		scorer:     b.scorerStage(),
		priorScale: min(math.Exp(b.Scalar("prior_logit_scale")), maxScale),
		jointScale: min(math.Exp(b.Scalar("joint_logit_scale")), maxScale),
		gate:       1 / (1 + math.Exp(-b.Scalar("residual_gate"))),
	}
	return qwenrun.Head{
		ReadsPrefix: true,
		Positions:   everyPosition,
		Project:     b.tokenStage(parts.Hidden),
		Logits:      h.logits,
		First:       h.first,
	}
}

func everyPosition(row model.Row) []int {
	positions := make([]int, len(row.Tokens))
	for i := range positions {
		positions[i] = i
	}
	return positions
}

// tokenStage gives h and the memory at each token. Binding its norm at the backbone's
// width refuses a head that was made for another.
func (b binder) tokenStage(hidden int) *nn.Stage {
	norm := b.LayerNorm("hidden_norm", hidden, normEpsilon, true)
	memory := b.projection("memory")
	return b.Stage("memory", func(in []nn.Tensor) []nn.Tensor {
		h := norm.Forward(in[0])
		return []nn.Tensor{h, memory.Forward(h)}
	})
}

// routeStage gives each option, and the projection of its question.
func (b binder) routeStage() *nn.Stage {
	ofContext, ofLexical := b.projection("option_context"), b.projection("option_lexical")
	ofQuestion, ofField := b.projection("option_question"), b.projection("question")
	var layers []routingLayer
	for i := range b.RoutingLayers {
		layers = append(layers, b.routingLayer(fmt.Sprintf("evidence_layers.%d.", i)))
	}
	return b.Stage("route", func(in []nn.Tensor) []nn.Tensor {
		contexts, lexicals, questions, owners, memory, tokens := in[0], in[1], in[2], in[3], in[4], in[5]
		options := ofContext.Forward(contexts)
		options = options.Add(ofLexical.Forward(lexicals))
		options = options.Add(ofQuestion.Forward(questions).Take(owners))
		for _, layer := range layers {
			options = layer.forward(options, memory, tokens)
		}
		return []nn.Tensor{options, ofField.Forward(questions)}
	})
}

// joinStage gives each question's field, and each option normed.
func (b binder) joinStage() *nn.Stage {
	ofLast := b.projection("global")
	summaryNorm, fieldNorm, optionNorm := b.norm("option_summary_norm"), b.norm("field_norm"), b.norm("option_norm")
	var layers []jointLayer
	for i := range b.Layers {
		layers = append(layers, b.jointLayer(fmt.Sprintf("layers.%d.", i)))
	}
	return b.Stage("join", func(in []nn.Tensor) []nn.Tensor {
		options, fields, summaries, last, types := in[0], in[1], in[2], in[3], in[4]
		questions, memory, tokens := in[5], in[6], in[7]
		fields = fields.Add(summaryNorm.Forward(summaries))
		fields = fields.Add(ofLast.Forward(last))
		fields = fields.Add(types)
		for _, layer := range layers {
			fields = layer.forward(fields, questions, memory, tokens)
		}
		return []nn.Tensor{fieldNorm.Forward(fields), optionNorm.Forward(options)}
	})
}

func (b binder) scorerStage() *nn.Stage {
	scorer := mlp{
		up:   b.Linear("residual_scorer.0", 4*b.Width, b.Width, true),
		down: b.Linear("residual_scorer.3", b.Width, 1, true),
	}
	return b.Stage("scorer", func(in []nn.Tensor) []nn.Tensor { return []nn.Tensor{scorer.forward(in[0])} })
}

// pooled is all that the head reads of a row.
type pooled struct {
	// memory has a vector for each token.
	memory []vector
	last   vector
	// These have an entry for each question.
	questions []vector
	types     []int32
	// These have one for each option. Its owner is the index of its question.
	contexts, lexicals []vector
	owners             []int32
}

// logits takes what tokenStage gave at each token of a row, its prefix included.
func (h *head) logits(p *nn.Pass, row model.Row, tokens []vector) []float32 {
	return h.forward(p, h.pool(row, tokens))
}

// first loads the head's weights, on a row of nothing but zeros.
func (h *head) first(p *nn.Pass) {
	zeros := []vector{make(vector, h.Hidden)}
	h.forward(p, pooled{
		memory: []vector{make(vector, h.Width)}, last: zeros[0],
		questions: zeros, types: []int32{0},
		contexts: zeros, lexicals: zeros, owners: []int32{0},
	})
}

func (h *head) pool(row model.Row, tokens []vector) (x pooled) {
	for _, token := range tokens {
		x.memory = append(x.memory, token[h.Hidden:])
	}
	hidden := func(position int) vector { return tokens[len(row.Prefix)+position][:h.Hidden] }
	embedding := func(position int) vector { return h.outputRow(row.Tokens[position]) }
	x.last = hidden(len(row.Tokens) - 1)
	for i, q := range row.Questions {
		x.questions = append(x.questions, mean(q.Instructions, hidden))
		x.types = append(x.types, typeIndex[q.Type])
		for _, option := range q.Options {
			x.contexts = append(x.contexts, mean(option, hidden))
			x.lexicals = append(x.lexicals, mean(option, embedding))
			x.owners = append(x.owners, int32(i))
		}
	}
	return x
}

func (h *head) forward(p *nn.Pass, x pooled) []float32 {
	// Padding to the device's buckets lets a few graphs serve every request.
	optionSlots := p.Device().Length(len(x.owners))
	questionSlots := p.Device().Length(len(x.questions))
	memory := upload(p, x.memory, p.Device().Capacity(len(x.memory)))
	tokenCount := p.Ints([]int32{int32(len(x.memory))}, 1)
	questionCount := p.Ints([]int32{int32(len(x.questions))}, 1)
	owners := make([]int32, optionSlots)
	copy(owners, x.owners)

	routed := h.route.Run(p,
		upload(p, x.contexts, optionSlots), upload(p, x.lexicals, optionSlots), upload(p, x.questions, questionSlots),
		p.Ints(owners, 1, optionSlots), memory, tokenCount)
	options, queries := read(p, routed[0]), read(p, routed[1])

	byQuestion := make([][]vector, len(x.questions))
	for option, owner := range x.owners {
		byQuestion[owner] = append(byQuestion[owner], options[option])
	}
	summaries := make([]vector, len(x.questions))
	for i, own := range byQuestion {
		summaries[i] = attend(queries[i], own)
	}
	joined := h.join.Run(p,
		routed[0], routed[1], upload(p, summaries, questionSlots), upload(p, []vector{x.last}, 1),
		h.types.Lookup(p, [][]int32{x.types}, 1, questionSlots), questionCount, memory, tokenCount)
	fields, normed := read(p, joined[0]), read(p, joined[1])

	features := make([]vector, len(x.owners))
	for option, owner := range x.owners {
		field, o := fields[owner], normed[option]
		features[option] = slices.Concat(field, o, product(field, o), distance(field, o))
	}
	residuals := p.Read(h.scorer.Next(p, upload(p, features, optionSlots)))

	logits := make([]float32, len(x.owners))
	for option, owner := range x.owners {
		prior := h.priorScale * cosine(x.lexicals[option], sum(x.questions[owner], x.last))
		joint := h.jointScale*cosine(fields[owner], normed[option]) + float64(residuals[option])
		logits[option] = float32(prior + h.gate*joint)
	}
	return logits
}
