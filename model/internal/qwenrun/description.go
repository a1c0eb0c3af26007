package qwenrun

import (
	"path"

	"gavel/model"
	"gavel/model/family"
	"gavel/model/nn"
	"gavel/tokenize"
	"gavel/weights"
)

// Description is what a family has read in a checkpoint's own files.
type Description struct {
	Family  string
	Source  weights.Source
	Options family.Options
	// Marker is the file that this description was read from. MoreFiles are any others
	// that the checkpoint needs, besides its head, tokenizer, adapter and backbone.
	Marker    string
	MoreFiles []string

	// Base is the backbone's folder or Hub id, or empty if the checkpoint holds it.
	Base, BaseRevision string
	// RoundToBF16 reads the backbone as transformers does when it is told to load bf16.
	RoundToBF16 bool
	// Adapter is nil if there is none.
	Adapter *Adapter
	// NonCausal lets the attention layers see the whole row. Rows then have no prefix.
	NonCausal bool
	// OutputEmbedding asks for [Parts.OutputRow].
	OutputEmbedding bool
	// AutoTokenizer keeps combining marks with their letters if the model_type is qwen3_5,
	// whatever the tokenizer's file says, as transformers' class of that name does.
	AutoTokenizer bool

	// HeadFile has the head's tensors, if there are any. It is fetched with the other
	// weights, as safetensors, unless the family has read HeadTensors from it.
	HeadFile    string
	HeadTensors nn.Tensors
	// HeadValues counts the weights of a head that is large enough to matter to memory.
	HeadValues int64
	// Notes are [family.Checkpoint.Notes].
	Notes []string
	// Joint is [model.Info.Joint].
	Joint bool

	Layout func(tokenize.Tokenizer) (Layout, error)
	Head   func(Parts) Head
	// Answers is [RowPerQuestion] unless it is set.
	Answers Answers
}

// Layout returns a request's rows, with their prefix, tokens, markers, type and the
// checkpoint's temperature. The usage counts only the prefix, and not the rows.
type Layout func(*model.Request) ([]model.Row, model.Usage, error)

// Answers returns an answer for each question, before the request's own temperature.
type Answers func(*model.Request, []model.Row, []model.Output) ([]model.Answer, error)

// Parts are what a head is made of.
type Parts struct {
	// Scope has the tensors of the head's file, in fp32. Each must be bound.
	Scope *nn.Scope
	// Hidden is the size of a hidden vector.
	Hidden    int
	Tokenizer tokenize.Tokenizer
	// OutputRow reads a token's row of lm_head, or of the embedding if the two are tied.
	OutputRow func(id int32) []float32
}

// Head turns a row's hidden vectors into a logit for each of its markers.
type Head struct {
	// Positions are the indices of the row's tokens that it reads, in rising order.
	Positions func(model.Row) []int
	// ReadsPrefix says that it reads every token of the prefix before those.
	ReadsPrefix bool
	// Project, if set, maps each hidden vector on the device, in the backbone's graph.
	// Logits then gets its outputs end to end, in place of the hidden vector.
	Project *nn.Stage
	// Logits gets a vector for each position that is read, and must not change them.
	Logits func(p *nn.Pass, row model.Row, vectors [][]float32) []float32
	// First, if set, runs the stages of Logits once, which loads their weights and compiles
	// their usual graphs. It must not call [Parts.OutputRow].
	First func(*nn.Pass)
}

// Adapter is a LoRA adapter as PEFT saves it.
type Adapter struct {
	// Folder lies within the checkpoint's, and is empty for that itself.
	Folder string
	// Rank is checked, unless it is 0.
	Rank int
}

func (a *Adapter) configFile() string  { return path.Join(a.Folder, "adapter_config.json") }
func (a *Adapter) weightsFile() string { return path.Join(a.Folder, "adapter_model.safetensors") }
