package ops

// Only an [Accelerator] meets the operations in this file. Some do what the host
// does for other back ends, and the rest work on a pack.
//
// A pack is one row that holds several texts, in chunks of Chunk tokens. A text is
// a stem, and branches that each continue from it. Each of those starts a chunk.
// Only the first text can continue from a past.
//
// A pack's order is a table of ints. It has a row for each chunk, and a last one
// for what would follow the pack's last stem.

// Chunk is a power of two.
const Chunk = 32

// The columns of an order.
const (
	// ChunkTokens counts the chunk's tokens. The rest of it is padding.
	ChunkTokens = iota
	// OwnStart is where the chunk's stem or branch starts.
	OwnStart
	// StemStart and StemEnd enclose a branch's stem.
	StemStart
	StemEnd
	// PastTokens counts the tokens of the past that come before the chunk's text.
	PastTokens
	// Follows is one of the three values below.
	Follows
	// InStem is 1 in a stem, and otherwise 0.
	InStem
	// History is the first of the columns that have the last few tokens before the
	// chunk, as places for Splice.
	History
)

// What a chunk follows.
const (
	FollowsNothing = iota
	// FollowsChunk is the chunk before it.
	FollowsChunk
	// FollowsStem is the last stem before it or, if there is none, the past.
	FollowsStem
)

// Nowhere is the place at which Splice finds zeros.
const Nowhere = -1

type (
	// Part gives the values of x from First on.
	Part struct{ First int }
	// Lookup takes ids, and gives those rows of the table.
	Lookup struct{ Table *Weight }
	// Angles takes positions, and gives a table for Rotate.
	Angles struct{ Frequencies []float32 }
	// Splice takes a past, more tokens and places, which count through both.
	Splice struct{}
	// PaddingMask takes an order, and gives 1 at each token and 0 at padding.
	PaddingMask struct{}
	// PackedAttention takes q, k, v, an order, and the past's keys and values.
	PackedAttention struct{}
	// PackedConv is Conv with an order in place of the number of tokens.
	PackedConv struct{ Taps *Weight }
	// PackedDeltaRule takes what DeltaRule does, and an order.
	PackedDeltaRule struct{}
)

func (Part) op()            {}
func (Lookup) op()          {}
func (Angles) op()          {}
func (Splice) op()          {}
func (PaddingMask) op()     {}
func (PackedAttention) op() {}
func (PackedConv) op()      {}
func (PackedDeltaRule) op() {}
