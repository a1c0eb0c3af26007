package device

import (
	"cmp"
	"slices"
)

// The CPU compiles a layer in well under a millisecond, so it gets shapes
// that fit the input. The others take up to seconds, so they get a few buckets.
const (
	engineStep       = 8
	mostPadding      = 24
	tightBatchTokens = 512

	shortestBucket    = 32
	bucketBatchTokens = 2048
	// mostMarkers is a question's 255 options and a decision token.
	mostMarkers = 256
)

var batchBuckets = []int{1, 4, 16}

// Shape is the padded size of a batch.
type Shape struct{ Rows, Length int }

// Batch is some rows that run together.
type Batch struct {
	Shape
	// Members index the lengths given to Batches. There may be fewer than Rows.
	Members []int
}

func (d *Device) bucketed() bool { return d.name != CPU }

// step is what lengths are padded to. gavel's kernels take any.
func (d *Device) step() int {
	if d.kernels != "" {
		return 1
	}
	return engineStep
}

// Length pads a row's length. Buckets are 32, 64, 96, 128, 192, 256, 384 and so on.
func (d *Device) Length(tokens int) int {
	if !d.bucketed() {
		return roundUp(max(tokens, 1), d.step())
	}
	for bucket := shortestBucket; ; bucket *= 2 {
		if tokens <= bucket {
			return bucket
		}
		if between := bucket * 3 / 2; bucket > shortestBucket && tokens <= between {
			return between
		}
	}
}

// Slots pads the number of positions that are read from a row of a padded length.
func (d *Device) Slots(markers, length int) int {
	if d.bucketed() {
		markers = max(markers, min(length, mostMarkers))
	}
	return roundUp(markers, d.step())
}

// Capacity pads the number of past tokens that attention keeps. Buckets are 512,
// 2048, and doublings from there.
func (d *Device) Capacity(tokens int) int {
	if !d.bucketed() {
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
			// A bucket is worth filling with up to a quarter of empty rows.
			if rows <= alike || d.bucketed() && rows*3 <= alike*4 {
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
	if d.bucketed() {
		return tokens*2 > length || length-tokens < 64
	}
	return length-tokens < mostPadding
}

func (d *Device) batchSizes(length int) []int {
	var sizes []int
	if d.bucketed() {
		for _, rows := range batchBuckets {
			if rows == 1 || rows*length <= bucketBatchTokens {
				sizes = append(sizes, rows)
			}
		}
		return sizes
	}
	for rows := 1; rows == 1 || rows*length <= tightBatchTokens; rows++ {
		sizes = append(sizes, rows)
	}
	return sizes
}

// Shapes lists the shapes worth compiling ahead for rows of up to longest tokens:
// all that Batches can return, or none where compiling takes no time.
func (d *Device) Shapes(longest int) []Shape {
	if !d.bucketed() {
		return nil
	}
	var shapes []Shape
	for length := 0; length < longest; {
		length = d.Length(length + 1)
		for _, rows := range d.batchSizes(length) {
			shapes = append(shapes, Shape{Rows: rows, Length: length})
		}
	}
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
