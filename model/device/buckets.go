package device

import (
	"cmp"
	"slices"

	"gavel/model/internal/cpu"
)

// The CPU compiles a layer in well under a millisecond, so it gets shapes
// that fit the input. The others take up to seconds, so they get a few buckets.
const (
	engineStep       = 8
	mostPadding      = 24
	tightBatchTokens = 512

	shortestBucket    = 64
	bucketBatchTokens = 4096
	// mostMarkers is a question's 255 options and a decision token.
	mostMarkers = 256
)

var batchBuckets = []int{1, 2, 4, 6, 8, 12, 16}

// Shape is the padded size of a batch.
type Shape struct {
	Rows, Length int
	// Past is the capacity of the state that it continues from, if it has one.
	Past int
}

// Batch is some rows that run together.
type Batch struct {
	Shape
	// Members index the lengths given to Batches. There may be fewer than Rows.
	Members []int
}

// step is what lengths are padded to. gavel's kernels take any.
func (d *Device) step() int {
	if d.kernels != "" {
		return 1
	}
	return engineStep
}

// Length pads a row's length. Buckets are 64, 96 and 128, the multiples of 64 up to
// 512, and then 768, 1024, 1536 and so on.
func (d *Device) Length(tokens int) int {
	if !d.GraphMode() {
		return roundUp(max(tokens, 1), d.step())
	}
	if 128 < tokens && tokens <= 512 {
		return roundUp(tokens, 64)
	}
	for bucket := shortestBucket; ; bucket *= 2 {
		if tokens <= bucket {
			return bucket
		}
		if between := bucket * 3 / 2; tokens <= between {
			return between
		}
	}
}

// Slots pads the number of positions that are read from a row of a padded length.
func (d *Device) Slots(markers, length int) int {
	if d.GraphMode() {
		markers = max(markers, min(length, mostMarkers))
	}
	return roundUp(markers, d.step())
}

// Capacity pads the number of past tokens that attention keeps. Buckets are 512,
// 2048, and doublings from there.
func (d *Device) Capacity(tokens int) int {
	if !d.GraphMode() {
		return roundUp(tokens, engineStep)
	}
	if tokens <= 512 {
		return 512
	}
	capacity := 2048
	for capacity < tokens {
		capacity *= 2
	}
	return capacity
}

// Batches groups rows of the given lengths, with little padding.
func (d *Device) Batches(lengths []int) []Batch {
	order := make([]int, len(lengths))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(lengths[b], lengths[a]) })

	var batches []Batch
	for len(order) > 0 {
		shape := Shape{Rows: 1, Length: d.Length(lengths[order[0]])}
		alike := 1
		for alike < len(order) && d.sharesBatch(lengths[order[alike]], shape.Length) {
			alike++
		}
		for _, rows := range d.batchSizes(shape.Length) {
			// The smallest that holds them all, or else the largest.
			if shape.Rows < alike {
				shape.Rows = rows
			}
		}
		members := min(shape.Rows, alike)
		batches = append(batches, Batch{Shape: shape, Members: order[:members]})
		order = order[members:]
	}
	return batches
}

// sharesBatch reports whether padding a row to length costs less than its own pass.
func (d *Device) sharesBatch(tokens, length int) bool {
	if d.GraphMode() {
		return tokens*2 > length || length-tokens < 128
	}
	padding, _ := d.tightLimits()
	return length-tokens < padding
}

// tightLimits bound a row's padding and a batch's tokens on the CPU. With gavel's kernels both
// grow with the threads: a pass of its own reads the weights again, which takes as long as a
// few tokens for each thread, and each needs work between two barriers.
func (d *Device) tightLimits() (padding, tokens int) {
	engine, ours := d.engine.(*cpu.Backend)
	if !ours {
		return mostPadding, tightBatchTokens
	}
	return min(2*engine.Threads(), mostPadding), max(64*engine.Threads(), tightBatchTokens)
}

func (d *Device) batchSizes(length int) []int {
	var sizes []int
	if d.GraphMode() {
		for _, rows := range batchBuckets {
			if rows == 1 || rows*length <= bucketBatchTokens {
				sizes = append(sizes, rows)
			}
		}
		return sizes
	}
	_, tokens := d.tightLimits()
	for rows := 1; rows == 1 || rows*length <= tokens; rows++ {
		sizes = append(sizes, rows)
	}
	return sizes
}

// Shapes lists the buckets for rows of up to longest tokens, single rows first.
func (d *Device) Shapes(longest int) (shapes []Shape) {
	for length := 0; d.GraphMode() && length < longest; {
		length = d.Length(length + 1)
		for _, rows := range d.batchSizes(length) {
			shapes = append(shapes, Shape{Rows: rows, Length: length})
		}
	}
	slices.SortStableFunc(shapes, func(a, b Shape) int { return cmp.Compare(a.Rows, b.Rows) })
	return shapes
}

func roundUp(n, step int) int { return (n + step - 1) / step * step }

// Pick returns the batch's members among all the rows.
func Pick[Row any](batch Batch, rows []Row) []Row {
	members := make([]Row, len(batch.Members))
	for i, member := range batch.Members {
		members[i] = rows[member]
	}
	return members
}
