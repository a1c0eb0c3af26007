package record

// The tags of a workload's rows that reports know.
const (
	HardTag = "hard"
	// JuryTag says that chat models had a part in calling the row hard.
	JuryTag = "hard-is-model-labelled"
	// SimilarTag and RandomTag mark the two workloads of a pair.
	SimilarTag = "similar-options"
	RandomTag  = "random-options"
)

// Hard describes the items that are tagged so.
type Hard struct {
	Items int `json:"items"`
	// ModelLabelled says that a jury of chat models chose them.
	ModelLabelled bool `json:"model_labelled,omitempty"`
}

// Pair joins two workloads that ask the same questions among other options.
type Pair struct {
	// Side is SimilarTag or RandomTag.
	Side string `json:"side"`
	// Digest covers the ids, states and right answers of the whole file.
	Digest string `json:"digest"`
}

// StyledName is that of a routing workload whose options are in another style than aliases with descriptions.
func StyledName(workload, style string) string { return workload + " (" + style + ")" }
