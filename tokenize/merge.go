package tokenize

import (
	"math"
	"slices"
)

// noMerge ranks a pair that does not merge.
const noMerge = math.MaxInt32

// mergeTable holds the merges. A merge's rank is its place in the file.
type mergeTable struct {
	ranks   map[uint64]int32
	results []int32 // by rank
}

func newMergeTable(size int) mergeTable {
	return mergeTable{ranks: make(map[uint64]int32, size), results: make([]int32, 0, size)}
}

func pack(high, low int32) uint64 { return uint64(high)<<32 | uint64(low) }

func (t *mergeTable) add(left, right, result int32) {
	t.ranks[pack(left, right)] = int32(len(t.results))
	t.results = append(t.results, result)
}

func (t *mergeTable) rank(left, right int32) int32 {
	if rank, ok := t.ranks[pack(left, right)]; ok {
		return rank
	}
	return noMerge
}

// Up to this many symbols, scanning beats a heap.
const shortWord = 64

// apply merges ids in place, always the lowest rank first and then the leftmost.
func (t *mergeTable) apply(ids []int32) []int32 {
	if len(ids) <= shortWord {
		return t.applyByScan(ids)
	}
	return t.applyByHeap(ids)
}

// applyByScan is the plain, quadratic form.
func (t *mergeTable) applyByScan(ids []int32) []int32 {
	ranks := make([]int32, 0, shortWord)
	for i := 1; i < len(ids); i++ {
		ranks = append(ranks, t.rank(ids[i-1], ids[i]))
	}
	for {
		i, best := 0, int32(noMerge)
		for j, rank := range ranks {
			if rank < best {
				i, best = j, rank
			}
		}
		if best == noMerge {
			return ids
		}
		ids[i] = t.results[best]
		ids, ranks = slices.Delete(ids, i+1, i+2), slices.Delete(ranks, i, i+1)
		if i > 0 {
			ranks[i-1] = t.rank(ids[i-1], ids[i])
		}
		if i < len(ranks) {
			ranks[i] = t.rank(ids[i], ids[i+1])
		}
	}
}

// applyByHeap takes n log n: symbols form a linked list, and pairs wait in a heap.
func (t *mergeTable) applyByHeap(ids []int32) []int32 {
	type link struct{ previous, next, rank int32 }
	n := int32(len(ids))
	links := make([]link, n)
	queue := make(minHeap, 0, n)
	offer := func(i int32) {
		links[i].rank = noMerge
		if next := links[i].next; next < n {
			links[i].rank = t.rank(ids[i], ids[next])
		}
		if links[i].rank != noMerge {
			queue.push(pack(links[i].rank, i))
		}
	}
	for i := range n {
		links[i] = link{previous: i - 1, next: i + 1}
		offer(i)
	}
	for len(queue) > 0 {
		top := queue.pop()
		rank, i := int32(top>>32), int32(top)
		if links[i].rank != rank {
			continue // an earlier merge took one of the two
		}
		gone := &links[links[i].next]
		ids[i], links[i].next, gone.rank = t.results[rank], gone.next, noMerge
		if gone.next < n {
			links[gone.next].previous = i
		}
		offer(i)
		if i > 0 {
			offer(links[i].previous)
		}
	}
	merged := ids[:0]
	for i := int32(0); i < n; i = links[i].next {
		merged = append(merged, ids[i])
	}
	return merged
}

// minHeap is a binary heap; container/heap would allocate for every entry.
type minHeap []uint64

func (h *minHeap) push(value uint64) {
	*h = append(*h, value)
	heap := *h
	for i := len(heap) - 1; i > 0 && heap[(i-1)/2] > value; i = (i - 1) / 2 {
		heap[i], heap[(i-1)/2] = heap[(i-1)/2], value
	}
}

func (h *minHeap) pop() uint64 {
	heap, last := *h, len(*h)-1
	top, value := heap[0], heap[last]
	i := 0
	for child := 1; child < last; child = 2*i + 1 {
		if child+1 < last && heap[child+1] < heap[child] {
			child++
		}
		if value <= heap[child] {
			break
		}
		heap[i], i = heap[child], child
	}
	heap[i] = value
	*h = heap[:last]
	return top
}
