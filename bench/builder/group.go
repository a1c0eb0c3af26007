package builder

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// partners is how many starts a class gets. From its nearest alone, the search misses some groups.
const partners = 8

// similarity has the cosine of each two classes' mean vectors.
type similarity [][]float64

func newSimilarity(vectors [][]float32, classOf []int, classes int) similarity {
	centres := make([][]float64, classes)
	for c := range centres {
		centres[c] = make([]float64, len(vectors[0]))
	}
	for i, vector := range vectors {
		for j, value := range vector {
			centres[classOf[i]][j] += float64(value)
		}
	}
	l := make(similarity, classes)
	for a, one := range centres {
		for _, other := range centres {
			norms := max(floats.Norm(one, 2)*floats.Norm(other, 2), math.SmallestNonzeroFloat64)
			l[a] = append(l[a], floats.Dot(one, other)/norms)
		}
	}
	return l
}

// sum is that of a class's cosines with some others.
func (l similarity) sum(class int, others []int) (sum float64) {
	for _, other := range others {
		sum += l[class][other]
	}
	return sum
}

// mean is over all pairs of a group.
func (l similarity) mean(group []int) (sum float64) {
	for i, class := range group {
		sum += l.sum(class, group[:i])
	}
	return sum / float64(len(group)*(len(group)-1)/2)
}

// closest returns the class that is most like a group, of those not taken.
func (l similarity) closest(group, taken []int) int {
	sums := make([]float64, len(l))
	for class := range l {
		sums[class] = l.sum(class, group)
	}
	for _, member := range taken {
		sums[member] = math.Inf(-1)
	}
	return floats.MaxIdx(sums)
}

// tightest searches for the group of a size with the largest mean. It starts one
// from each class with each of its nearest few.
func (l similarity) tightest(size int) (best []int) {
	for start := range l {
		tried := []int{start}
		for range min(partners, len(l)-1) {
			partner := l.closest([]int{start}, tried)
			group := l.improve([]int{start, partner}, size)
			if best == nil || l.mean(group) > l.mean(best) {
				best = group
			}
			tried = append(tried, partner)
		}
	}
	return best
}

// improve grows a group to a size, and swaps its members while that helps.
func (l similarity) improve(group []int, size int) []int {
	for len(group) < size {
		group = append(group, l.closest(group, group))
	}
	// The member at the front is replaced or goes to the back, until all have stayed in turn.
	for stayed := 0; stayed < size; stayed++ {
		next, rest := group[0], group[1:]
		rival := l.closest(rest, rest)
		if l.sum(rival, rest) > l.sum(next, rest)+1e-12 {
			next, stayed = rival, 0
		}
		group = append(rest, next)
	}
	slices.Sort(group)
	return group
}
