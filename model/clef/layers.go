package clef

import "gavel/model/nn"

// normEpsilon is PyTorch's default.
const normEpsilon = 1e-5

// binder binds PyTorch's modules at the head's width.
type binder struct {
	*nn.Scope
	config
}

func (b binder) norm(name string) *nn.Norm { return b.LayerNorm(name, b.Width, normEpsilon, true) }

// projection takes a vector of the backbone to the head's width.
func (b binder) projection(name string) *nn.Linear {
	return b.Linear(name+"_projection", b.Hidden, b.Width, false)
}

// attention is PyTorch's MultiheadAttention.
type attention struct {
	headSize               int
	query, key, value, out *nn.Linear
}

func (b binder) attention(name string) attention {
	qkv := b.Split(name+".in_proj_", b.Width, true, 1, b.Width, b.Width, b.Width)
	return attention{b.Width / b.Heads, qkv[0], qkv[1], qkv[2], b.Linear(name+".out_proj", b.Width, b.Width, true)}
}

// forward lets each vector of x see the first count vectors of source.
func (a attention) forward(x, source, count nn.Tensor) nn.Tensor {
	q := a.query.Forward(x).Heads(a.headSize)
	k := a.key.Forward(source).Heads(a.headSize)
	v := a.value.Forward(source).Heads(a.headSize)
	return a.out.Forward(nn.Attention(q, k, v, count).MergeHeads())
}

type mlp struct{ up, down *nn.Linear }

func (b binder) mlp(up, down string) mlp {
	return mlp{b.Linear(up, b.Width, b.Feedforward, true), b.Linear(down, b.Feedforward, b.Width, true)}
}

func (m mlp) forward(x nn.Tensor) nn.Tensor { return m.down.Forward(nn.GELU(m.up.Forward(x))) }

// routingLayer lets each option gather evidence from the row. Options do not see each other.
type routingLayer struct {
	queryNorm, memoryNorm, mlpNorm *nn.Norm
	attention                      attention
	mlp                            mlp
}

func (b binder) routingLayer(prefix string) routingLayer {
	return routingLayer{
		queryNorm:  b.norm(prefix + "query_norm"),
		memoryNorm: b.norm(prefix + "memory_norm"),
		attention:  b.attention(prefix + "attention"),
		mlpNorm:    b.norm(prefix + "feedforward_norm"),
		mlp:        b.mlp(prefix+"feedforward.0", prefix+"feedforward.3"),
	}
}

func (l routingLayer) forward(x, memory, tokens nn.Tensor) nn.Tensor {
	x = x.Add(l.attention.forward(l.queryNorm.Forward(x), l.memoryNorm.Forward(memory), tokens))
	return x.Add(l.mlp.forward(l.mlpNorm.Forward(x)))
}

// jointLayer lets the questions see each other, and then the row. It is PyTorch's
// TransformerDecoderLayer with its norms first, and no causal mask.
type jointLayer struct {
	selfNorm, crossNorm, mlpNorm *nn.Norm
	self, cross                  attention
	mlp                          mlp
}

func (b binder) jointLayer(prefix string) jointLayer {
	return jointLayer{
		selfNorm:  b.norm(prefix + "norm1"),
		self:      b.attention(prefix + "self_attn"),
		crossNorm: b.norm(prefix + "norm2"),
		cross:     b.attention(prefix + "multihead_attn"),
		mlpNorm:   b.norm(prefix + "norm3"),
		mlp:       b.mlp(prefix+"linear1", prefix+"linear2"),
	}
}

func (l jointLayer) forward(x, questions, memory, tokens nn.Tensor) nn.Tensor {
	u := l.selfNorm.Forward(x)
	x = x.Add(l.self.forward(u, u, questions))
	x = x.Add(l.cross.forward(l.crossNorm.Forward(x), memory, tokens))
	return x.Add(l.mlp.forward(l.mlpNorm.Forward(x)))
}
