package kernel

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestAttentionByPlacesEqualsPlainLoops(t *testing.T) {
	inEachSet(t, func(t *testing.T, c *Cores, random *rand.Rand) {
		for trial := range 40 {
			a := &Attention{Rows: 2, Keys: 1 + random.IntN(200), Heads: 2, KeyHeads: 2, Size: []int{20, 64}[random.IntN(2)]}
			a.Queries, a.Lengths = a.Keys, []int32{int32(a.Keys), int32(1 + random.IntN(a.Keys))}
			a.Back = []int{0, 1 + random.IntN(40), 1000}[trial%3]
			for range a.Rows {
				positions, groups := make([]int32, a.Keys), make([]int32, a.Keys)
				for i := 1; i < a.Keys; i++ {
					positions[i], groups[i] = positions[i-1]+1, groups[i-1]
					if random.IntN(12) == 0 {
						positions[i] = random.Int32N(int32(a.Keys))
					}
					if random.IntN(12) == 0 {
						groups[i] = random.Int32N(4)
					}
				}
				a.Positions, a.Groups = append(a.Positions, positions...), append(a.Groups, groups...)
			}
			values := a.Rows * a.Keys * a.Heads * a.Size
			a.Q, a.K, a.V = normals(random, values, []float64{1, 30}[random.IntN(2)]), normals(random, values, 1), normals(random, values, 1)
			out := normals(random, values, 1)
			c.Attend(a, out)
			for at := 0; at < len(out); at += a.Size {
				for i, want := range plainAttentionByPlaces(a, at) {
					if !near(out[at+i], want, 1e-4) {
						t.Fatalf("trial %d: value %d is %g, want %g", trial, at+i, out[at+i], want)
					}
				}
			}
		}
	})
}

// plainAttentionByPlaces is the result for the query that starts at a place in Q.
func plainAttentionByPlaces(a *Attention, at int) []float64 {
	head, query, row := at/a.Size%a.Heads, at/a.Size/a.Heads%a.Queries, at/a.Size/a.Heads/a.Queries
	positions, groups, length := a.Positions[row*a.Keys:], a.Groups[row*a.Keys:], int(a.Lengths[row])
	want, total := make([]float64, a.Size), math.SmallestNonzeroFloat64
	for key := 0; key < length && query < length; key++ {
		distance, apart := int(positions[query]-positions[key]), groups[query]*groups[key] != 0 && groups[query] != groups[key]
		if apart || max(distance, -distance) > a.Back {
			continue
		}
		first, score := ((row*a.Keys+key)*a.Heads+head)*a.Size, 0.0
		for i := range a.Size {
			score += float64(a.Q[at+i]) * float64(a.K[first+i])
		}
		weight := math.Exp(score / math.Sqrt(float64(a.Size)))
		total += weight
		for i := range want {
			want[i] += weight * float64(a.V[first+i])
		}
	}
	for i := range want {
		want[i] /= total
	}
	return want
}
