package pointer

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
	// that the checkpoint needs, besides its tokenizer, adapter and backbone.
	Marker    string
	MoreFiles []string

	// Base is the backbone's folder or Hub id, or empty if the checkpoint holds it.
	Base, BaseRevision string
	// RoundToBF16 reads the backbone as transformers does when it is told to load bf16.
	RoundToBF16 bool
	// Adapter is nil if there is none.
	Adapter *Adapter
	Head    Head

	// Temperature is what a question's logits are divided by.
	Temperature func(model.Type) float64
	Layout      func(tokenize.Tokenizer) (Layout, error)
}

// Layout returns a row for each question in each of its [orders.Of], with its prefix,
// tokens, markers and type. The usage counts only the prefix, and not the rows.
type Layout func(*model.Request) ([]model.Row, model.Usage, error)

// Adapter is a LoRA adapter as PEFT saves it.
type Adapter struct {
	// Folder lies within the checkpoint's, and is empty for that itself.
	Folder string
	// Rank is checked, unless it is 0.
	Rank int
}

func (a *Adapter) configFile() string  { return path.Join(a.Folder, "adapter_config.json") }
func (a *Adapter) weightsFile() string { return path.Join(a.Folder, "adapter_model.safetensors") }

// Head has the linear layers q and k, of Size outputs, and if Normed the LayerNorm norm.
type Head struct {
	File   string
	Size   int
	Normed bool
	// Tensors is nil if File is safetensors, which is fetched with the other weights.
	Tensors nn.Tensors
}

// prefix sets the head's tensors apart from the backbone's.
func (h Head) prefix() string { return h.File + ":" }
