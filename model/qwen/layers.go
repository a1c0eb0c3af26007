// Package qwen is the text backbone of Qwen3.5, Qwen3 and Qwen2.5:
//
//	x = embedding
//	in each layer:  x += Mixer(Norm(x))
//	                x += down·(SiLU(gate·u) ⊙ up·u)    where u = Norm(x)
//	hidden = Norm(x)
//
// The mixer is grouped-query attention, usually causal. In Qwen3.5 that has an output gate,
// and most layers have Gated DeltaNet (arXiv:2412.06464) in its place. layers.go has the
// arithmetic, backbone.go runs padded batches and prefills a [KVCache], and pack.go does
// both for a ragged batch.
package qwen

import "gavel/model/nn"

type layer struct {
	mixerNorm, mlpNorm *nn.Norm
	// mixer returns its output, and what it adds to the KV cache.
	mixer          func(x nn.Tensor, inputs []nn.Tensor) (y nn.Tensor, cache []nn.Tensor)
	gate, up, down *nn.Linear
}

func newLayer(s *nn.Scope, c *Config, kind string) *layer {
	l := &layer{
		mixerNorm: s.RMSNorm("input_layernorm", c.Hidden, c.Epsilon, c.normOffset),
		mlpNorm:   s.RMSNorm("post_attention_layernorm", c.Hidden, c.Epsilon, c.normOffset),
		gate:      s.Linear("mlp.gate_proj", c.Hidden, c.Intermediate, false),
		up:        s.Linear("mlp.up_proj", c.Hidden, c.Intermediate, false),
		down:      s.Linear("mlp.down_proj", c.Intermediate, c.Hidden, false),
	}
	if kind == fullAttention {
		l.mixer = newAttention(s, c).forward
	} else {
		l.mixer = newDeltaNet(s, c).forward
	}
	return l
}

func (l *layer) forward(in []nn.Tensor) []nn.Tensor {
	out := l.mix(in)
	out[0] = l.mlp(out[0])
	return out
}

// mix is the first half of a layer. It returns x, and then what it adds to the KV cache.
func (l *layer) mix(in []nn.Tensor) []nn.Tensor {
	x := in[0]
	mixed, cache := l.mixer(l.mixerNorm.Forward(x), in[1:])
	return append([]nn.Tensor{x.Add(mixed)}, cache...)
}

func (l *layer) mlp(x nn.Tensor) nn.Tensor {
	u := l.mlpNorm.Forward(x)
	return x.Add(l.down.Forward(nn.SiLU(l.gate.Forward(u)).Mul(l.up.Forward(u))))
}

type attention struct {
	headSize               int
	nonCausal              bool
	query, key, value, out *nn.Linear
	gate                   *nn.Linear // Qwen3.5
	queryNorm, keyNorm     *nn.Norm   // from Qwen3
}

func newAttention(s *nn.Scope, c *Config) *attention {
	bias := c.qkvBias || c.AttentionBias
	size := c.HeadSize
	a := &attention{
		headSize:  size,
		nonCausal: c.NonCausal,
		key:       s.Linear("self_attn.k_proj", c.Hidden, c.KeyHeads*size, bias),
		value:     s.Linear("self_attn.v_proj", c.Hidden, c.KeyHeads*size, bias),
		out:       s.Linear("self_attn.o_proj", c.Heads*size, c.Hidden, bias && !c.qkvBias),
	}
	if c.gated {
		// Each head's query is followed by its gate.
		parts := s.Split("self_attn.q_proj", c.Hidden, bias, c.Heads, size, size)
		a.query, a.gate = parts[0], parts[1]
	} else {
		a.query = s.Linear("self_attn.q_proj", c.Hidden, c.Heads*size, bias)
	}
	if c.qkNorm {
		a.queryNorm = s.RMSNorm("self_attn.q_norm", size, c.Epsilon, c.normOffset)
		a.keyNorm = s.RMSNorm("self_attn.k_norm", size, c.Epsilon, c.normOffset)
	}
	return a
}

// forward also returns the keys and values of these tokens alone. order is the number
// of tokens in past, for a ragged batch its [nn.Pack.Order], or if attention is not
// causal the length of each row.
func (a *attention) forward(x nn.Tensor, inputs []nn.Tensor) (nn.Tensor, []nn.Tensor) {
	angles, order, past := inputs[0], inputs[1], inputs[2:]
	q := a.query.Forward(x).Heads(a.headSize)
	k := a.key.Forward(x).Heads(a.headSize)
	v := a.value.Forward(x).Heads(a.headSize)
	if a.queryNorm != nil {
		q, k = a.queryNorm.Forward(q), a.keyNorm.Forward(k)
	}
	q, k = nn.Rotate(q, angles), nn.Rotate(k, angles)
	var y nn.Tensor
	if a.nonCausal {
		y = nn.Attention(q, k, v, order).MergeHeads()
	} else {
		y = nn.CausalAttention(q, k, v, order, past).MergeHeads()
	}
	if a.gate != nil {
		y = y.Mul(nn.Sigmoid(a.gate.Forward(x)))
	}
	return a.out.Forward(y), []nn.Tensor{k, v}
}

type deltaNet struct {
	keySize, valueSize int
	// projections and convs make the query, the key and the value.
	projections        []*nn.Linear
	convs              []*nn.Conv
	step, beta         *nn.Linear
	stepBias, logRates *nn.Vector
	norm               *nn.Norm
	gate, out          *nn.Linear
}

func newDeltaNet(s *nn.Scope, c *Config) *deltaNet {
	heads, channels := c.DeltaValueHeads, c.deltaChannels()
	return &deltaNet{
		keySize: c.DeltaKeySize, valueSize: c.DeltaValueSize,
		projections: s.Split("linear_attn.in_proj_qkv", c.Hidden, false, 1, channels...),
		convs:       s.Convs("linear_attn.conv1d", c.ConvWidth, channels...),
		// These two are tiny, and an error in the decay compounds along the text.
		step:     s.FP32().Linear("linear_attn.in_proj_a", c.Hidden, heads, false),
		beta:     s.FP32().Linear("linear_attn.in_proj_b", c.Hidden, heads, false),
		stepBias: s.Vector("linear_attn.dt_bias", heads),
		logRates: s.Vector("linear_attn.A_log", heads),
		norm:     s.RMSNorm("linear_attn.norm", c.DeltaValueSize, c.Epsilon, 0),
		gate:     s.Linear("linear_attn.in_proj_z", c.Hidden, heads*c.DeltaValueSize, false),
		out:      s.Linear("linear_attn.out_proj", heads*c.DeltaValueSize, c.Hidden, false),
	}
}

// deltaChannels are the widths of DeltaNet's query, key and value.
func (c *Config) deltaChannels() []int {
	keys := c.DeltaKeyHeads * c.DeltaKeySize
	return []int{keys, keys, c.DeltaValueHeads * c.DeltaValueSize}
}

// forward also returns the states that replace past: the three convolutions' and the
// recurrent one. paddingMask is 0 at padding, which must not move them. order is the
// number of tokens in the first row, or for a ragged batch its [nn.Pack.Order].
func (d *deltaNet) forward(x nn.Tensor, inputs []nn.Tensor) (nn.Tensor, []nn.Tensor) {
	paddingMask, order, past := inputs[0], inputs[1], inputs[2:]
	qkv, cache := make([]nn.Tensor, 3), make([]nn.Tensor, 4)
	for i, size := range []int{d.keySize, d.keySize, d.valueSize} {
		qkv[i], cache[i] = d.convs[i].Forward(d.projections[i].Forward(x), past[i], order)
		qkv[i] = nn.SiLU(qkv[i]).Heads(size)
	}
	beta := nn.Sigmoid(d.beta.Forward(x))
	logDecay := nn.Softplus(d.step.Forward(x).Add(d.stepBias.For(x))).Mul(d.logRates.For(x).Exp().Neg())

	var y nn.Tensor
	y, cache[3] = nn.DeltaRule(qkv[0], qkv[1], qkv[2], logDecay.Mul(paddingMask), beta.Mul(paddingMask), past[3], order)
	y = d.norm.Forward(y).MergeHeads().Mul(nn.SiLU(d.gate.Forward(x)))
	return d.out.Forward(y), cache
}
