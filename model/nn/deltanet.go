package nn

import "gavel/model/internal/ops"

// DeltaRule is the recurrence of Gated DeltaNet (arXiv:2412.06464). With q and k
// at unit length, each head does, for each token:
//
//	S ← exp(logDecay)·S;  S ← S + k·(β(v − Sᵀk))ᵀ;  out = Sᵀq/√keySize
//
// q and k are [rows, length, key heads, key size], v is [rows, length, heads,
// value size], and logDecay and beta are [rows, length, heads]. All rows start
// from state, [1, heads, key size, value size]; next is the first row's last.
// A token whose logDecay and beta are 0 leaves the state alone.
func DeltaRule(q, k, v, logDecay, beta, state Tensor) (out, next Tensor) {
	results := q.trace.step(ops.DeltaRule{}, []Tensor{q, k, v, logDecay, beta, state}, v.value.Dims, state.value.Dims)
	return results[0], results[1]
}
