package nn

import (
	"slices"

	"gavel/model/internal/ops"
)

// Text is a stem of tokens, which may be empty, and branches that each continue from it.
type Text struct {
	Stem     []int32
	Branches [][]int32
}

// PaddedLength is what a stem or a branch of that many tokens takes of a pack's length.
func PaddedLength(tokens int) int { return (tokens + ops.Chunk - 1) / ops.Chunk * ops.Chunk }

// PaddedLength is what the text takes of a pack's length.
func (t Text) PaddedLength() int {
	length := PaddedLength(len(t.Stem))
	for _, branch := range t.Branches {
		length += PaddedLength(len(branch))
	}
	return length
}

// Pack lays texts end to end in one row, so that a causal model reads its weights
// once for all of them, and one graph serves any mix. The first text may continue
// from a past. The memory that a pack leaves is that after its last stem.
//
// Packs are for devices on which a pass is one graph.
type Pack struct {
	IDs, Positions []int32
	// Starts has, for each text, where its stem starts and then each of its branches.
	Starts [][]int
	// CachedTokens counts the tokens up to the end of the last stem.
	CachedTokens int

	// chunks has each chunk's row of the order, without its history.
	chunks [][ops.History]int
	// after is the row for what would follow the last stem.
	after [ops.History]int
}

// NewPack pads the texts to a length that has room for them. past counts the tokens
// before the first.
func NewPack(past int, texts []Text, length int) *Pack {
	k := &Pack{IDs: make([]int32, length), Positions: make([]int32, length)}
	for _, text := range texts {
		start, follows := len(k.chunks)*ops.Chunk, ops.FollowsNothing
		if past > 0 {
			follows = ops.FollowsStem
		}
		starts := []int{k.add(text.Stem, [ops.History]int{ops.PastTokens: past, ops.Follows: follows, ops.InStem: 1})}
		if len(text.Stem) > 0 {
			follows = ops.FollowsStem
		}
		branch := [ops.History]int{
			ops.StemStart: start, ops.StemEnd: start + len(text.Stem), ops.PastTokens: past, ops.Follows: follows,
		}
		for _, tokens := range text.Branches {
			starts = append(starts, k.add(tokens, branch))
		}
		if len(text.Stem) > 0 {
			k.after, k.CachedTokens = branch, past+len(text.Stem)
		}
		k.Starts, past = append(k.Starts, starts), 0
	}
	for len(k.chunks) < length/ops.Chunk {
		k.chunks = append(k.chunks, [ops.History]int{ops.OwnStart: len(k.chunks) * ops.Chunk})
	}
	return k
}

// add lays out a stem or a branch, whose first chunk is like row, and returns its start.
func (k *Pack) add(tokens []int32, row [ops.History]int) int {
	start := len(k.chunks) * ops.Chunk
	for i, id := range tokens {
		k.IDs[start+i], k.Positions[start+i] = id, int32(row[ops.PastTokens]+row[ops.StemEnd]-row[ops.StemStart]+i)
	}
	row[ops.OwnStart] = start
	for chunk := range slices.Chunk(tokens, ops.Chunk) {
		row[ops.ChunkTokens] = len(chunk)
		k.chunks = append(k.chunks, row)
		row[ops.Follows] = ops.FollowsChunk
	}
	return start
}

// Order tells the layers what follows what. history is how many earlier tokens a
// convolution reads.
func (k *Pack) Order(p *Pass, history int) *Array {
	var table []int32
	for c, row := range append(slices.Clone(k.chunks), k.after) {
		for _, value := range row {
			table = append(table, int32(value))
		}
		own, stem := c*ops.Chunk-row[ops.OwnStart], row[ops.StemEnd]-row[ops.StemStart]
		if c == len(k.chunks) {
			own = 0
		}
		for back := history; back > 0; back-- {
			place := ops.Nowhere
			switch {
			case back <= own:
				place = history + c*ops.Chunk - back
			case back <= own+stem:
				place = history + row[ops.StemEnd] - (back - own)
			case row[ops.PastTokens] > 0:
				place = history - (back - own - stem)
			}
			table = append(table, int32(place))
		}
	}
	return p.Ints(table, len(k.chunks)+1, ops.History+history)
}

// PaddingMask is [1, length, 1], with 1 at a token and 0 at padding.
func (k *Pack) PaddingMask(p *Pass, order *Array) *Array {
	return p.apply("mask", ops.PaddingMask{}, []*Array{order}, 1, len(k.IDs), 1)
}

// SlotMapping tells [Pass.Splice] how to fill a capacity with the tokens up to the end of
// the last stem, from a past of the capacity before and from the pack.
func (k *Pack) SlotMapping(p *Pass, before, capacity int) *Array {
	places, past := slices.Repeat([]int32{ops.Nowhere}, capacity), k.after[ops.PastTokens]
	for i := range min(k.CachedTokens, capacity) {
		places[i] = int32(i)
		if i >= past {
			places[i] = int32(before + k.after[ops.StemStart] + i - past)
		}
	}
	return p.Ints(places, 1, capacity)
}

// Splice is Extend for a pack.
func (p *Pass) Splice(past, more, places *Array) *Array {
	return p.apply("splice", ops.Splice{}, []*Array{past, more, places}, 1, places.Dim(1), more.Dim(2), more.Dim(3))
}

// isPacked reports whether x is a pack's order.
func (x Tensor) isPacked() bool { return len(x.value.Dims) == 2 }
