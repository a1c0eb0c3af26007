// Package logistic fits a multinomial logistic regression, with scikit-learn's objective:
//
//	minimise over W:  ½‖W‖² + C · Σ cross-entropy(target, softmax(W·x))
//
// The method is stochastic dual coordinate ascent (Shalev-Shwartz and Zhang, arXiv:1209.1873).
// The best W is C · Σ (target − probabilities)·xᵀ, so it keeps that residual for each row, and
// corrects one row's at a time. A step touches only the row's own features, whereas every step of
// L-BFGS would pass dozens of times over the weights of all n-grams and options.
package logistic

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/floats"

	"gavel/internal/matvec"
)

// mostNewtonSteps only bounds a loop that ends far sooner.
const mostNewtonSteps = 50

// Penalty has the C of the dense weights, and that of the sparse ones. A larger C penalises less.
type Penalty struct{ C, SparseC float64 }

// Limits end a fit: after a pass that has moved the rows' logits by under Tolerance on average, or after Passes.
type Limits struct {
	Tolerance float64
	Passes    int
}

// Row is one example.
type Row struct {
	// Dense has the features that all rows have. A constant among them stands for the intercept.
	Dense []float32
	// Indices and Values are the sparse features that are not 0.
	Indices []int32
	Values  []float32
	// Target has a probability for each class.
	Target []float32
}

// Model is a fit in progress. It can go on with another penalty or with other rows.
type Model struct {
	// Dense is [classes, dense features] and Sparse is [sparse features, classes].
	Dense, Sparse []float32

	rows    []Row
	classes int
	penalty Penalty
	// residuals is [rows, classes], and 0 for the rows that the fit leaves out.
	residuals []float32
}

// New starts with all weights at 0.
func New(rows []Row, sparseFeatures int) *Model {
	classes := len(rows[0].Target)
	return &Model{
		Dense:     make([]float32, classes*len(rows[0].Dense)),
		Sparse:    make([]float32, sparseFeatures*classes),
		rows:      rows,
		classes:   classes,
		residuals: make([]float32, len(rows)*classes),
	}
}

// Probabilities returns softmax(W·x).
func (m *Model) Probabilities(row *Row) []float64 {
	logits, probabilities := make([]float32, m.classes), make([]float64, m.classes)
	m.multiply(logits, row)
	softmax(probabilities, logits)
	return probabilities
}

// softmax returns the logarithm of the sum that it divides by.
func softmax(probabilities []float64, logits []float32) (logSum float64) {
	top, sum := slices.Max(logits), 0.0
	for k, logit := range logits {
		probabilities[k] = math.Exp(float64(logit - top))
		sum += probabilities[k]
	}
	floats.Scale(1/sum, probabilities)
	return float64(top) + math.Log(sum)
}

// multiply writes W·x.
func (m *Model) multiply(logits []float32, row *Row) {
	matvec.Multiply(logits, m.Dense, row.Dense)
	products := blas32.Implementation()
	for i, feature := range row.Indices {
		products.Saxpy(m.classes, row.Values[i], m.Sparse[int(feature)*m.classes:], 1, logits, 1)
	}
}

// Fit goes on from the present weights, on the rows with the given indices. These must include
// those of earlier calls.
func (m *Model) Fit(ctx context.Context, members []int, penalty Penalty, limits Limits) error {
	m.setPenalty(penalty)
	members = slices.Clone(members)
	random := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // The same rows must give the same fit.
	s := &solver{Model: m, tolerance: limits.Tolerance, logits: make([]float32, m.classes)}
	s.probabilities = make([]float64, m.classes)
	for range limits.Passes {
		random.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
		moved := 0.0
		for _, member := range members {
			moved += s.step(member)
		}
		if moved <= limits.Tolerance*float64(len(members)) || ctx.Err() != nil {
			break
		}
	}
	return ctx.Err()
}

// setPenalty keeps each weight at its C times the same sum of residuals. It holds the dense weights
// where they are, since the new optimum is nearer to those than to the old residuals.
func (m *Model) setPenalty(p Penalty) {
	if m.penalty != (Penalty{}) {
		products, shrink := blas32.Implementation(), m.penalty.C/p.C
		products.Sscal(len(m.residuals), float32(shrink), m.residuals, 1)
		products.Sscal(len(m.Sparse), float32(shrink*p.SparseC/m.penalty.SparseC), m.Sparse, 1)
	}
	m.penalty = p
}

// solver is the scratch space of one call to Fit.
type solver struct {
	*Model
	tolerance     float64
	logits        []float32
	probabilities []float64
	active        []class
}

// class is one that matters to the row at hand.
type class struct {
	index int
	// p is the probability that is sought, and logP its logarithm.
	p, logP float64
	// level is what logP + gain·p comes to at the solution, but for a constant.
	level float64
}

// step gives one row its best residual, with the others as they are. It returns how far the row's logits moved.
func (s *solver) step(member int) (moved float64) {
	row, residuals := &s.rows[member], s.residuals[member*s.classes:][:s.classes]
	products := blas32.Implementation()
	// gain is how far a unit of residual moves the row's own logit.
	gain := s.penalty.C*squaredNorm(row.Dense) + s.penalty.SparseC*squaredNorm(row.Values)
	mass := s.chooseActive(row, residuals, gain)
	s.solve(gain, mass)
	for _, c := range s.active {
		change := row.Target[c.index] - float32(c.p) - residuals[c.index]
		shift := gain * math.Abs(float64(change))
		if shift < s.negligible() {
			continue
		}
		moved = max(moved, shift)
		residuals[c.index] += change
		scale := float32(s.penalty.C) * change
		products.Saxpy(len(row.Dense), scale, row.Dense, 1, s.Dense[c.index*len(row.Dense):], 1)
		scale = float32(s.penalty.SparseC) * change
		for i, feature := range row.Indices {
			s.Sparse[int(feature)*s.classes+c.index] += scale * row.Values[i]
		}
	}
	return moved
}

// negligible is a move of a logit that is not worth a write to the weights.
func (s *solver) negligible() float64 { return s.tolerance / 4 }

// chooseActive sets aside the classes whose residual is right already, which with many classes are
// most. It gives the others a first guess, and returns the probability that they share.
func (s *solver) chooseActive(row *Row, residuals []float32, gain float64) (mass float64) {
	s.multiply(s.logits, row)
	logSum := softmax(s.probabilities, s.logits)
	s.active = s.active[:0]
	for k, p := range s.probabilities {
		logP := float64(s.logits[k]) - logSum
		before := float64(row.Target[k] - residuals[k])
		if gain*max(p, before) < s.negligible() {
			continue
		}
		mass += p
		c := class{index: k, p: p, logP: logP, level: logP + gain*before}
		// A probability above 1/gain holds itself in place.
		if gain*max(p, before) > 1 {
			c.p = max(before, 1/gain)
			c.logP = math.Log(c.p)
		}
		s.active = append(s.active, c)
	}
	return mass
}

// solve finds by Newton's method the probabilities that sum to mass, and for which
// logP + gain·p − level is the same in all classes.
func (s *solver) solve(gain, mass float64) {
	for range mostNewtonSteps {
		excess, weight := -mass, 0.0
		for _, c := range s.active {
			slope := c.p / (1 + gain*c.p)
			excess += c.p - slope*(c.logP+gain*c.p-c.level)
			weight += slope
		}
		constant, largest := excess/weight, 0.0
		for i := range s.active {
			c := &s.active[i]
			step := (c.level - constant - c.logP - gain*c.p) / (1 + gain*c.p)
			step = min(step, 1) // The exponential would overshoot.
			c.logP += step
			c.p = math.Exp(c.logP)
			largest = max(largest, math.Abs(step))
		}
		// What is left is about the square of the last step.
		if gain*largest*largest < s.negligible() {
			return
		}
	}
}

func squaredNorm(x []float32) float64 {
	return float64(blas32.Implementation().Sdot(len(x), x, 1, x, 1))
}
