package nn

import (
	"slices"

	"gavel/model/device"
)

// policy gives each matrix its precision. Later layers magnify an error, so the
// first ones get more bits. A model only says where a matrix lies.
type policy struct {
	// base is for every matrix that has no other.
	base device.Precision
	// early is for the layers that cause most of int8's error.
	early device.Precision
	// sensitive is for attention in the very first layers of an encoder.
	sensitive device.Precision
}

func (t Target) policy() policy {
	switch t.Precision {
	case device.Hybrid:
		return policy{base: device.Int8, early: device.Int16, sensitive: device.Int16}
	case device.Int8:
		if slices.Contains(t.Device.Precisions(), device.Int16) {
			return policy{base: device.Int8, early: device.Int8, sensitive: device.Int16}
		}
		return policy{base: device.Int8, early: device.Int8, sensitive: device.FP32}
	case device.BF16:
		return policy{base: device.BF16, early: device.BF16, sensitive: device.FP32}
	default:
		return policy{base: t.Precision, early: t.Precision, sensitive: t.Precision}
	}
}

// EncoderLayer is Scope for one of an encoder's layers. The first four sevenths cause
// nine tenths of the error in int8, and attention in the first seventh the largest moves.
func (l *Loader) EncoderLayer(prefix string, index, count int) *Scope {
	s := l.layer(prefix, 7*index < 4*count)
	if 7*index < count {
		s.attention = l.policy.sensitive
	}
	return s
}

// DecoderLayer is Scope for one of a decoder's layers. Three quarters count as early,
// since an encoder's share changes too many answers here.
func (l *Loader) DecoderLayer(prefix string, index, count int) *Scope {
	return l.layer(prefix, 4*index < 3*count)
}

func (l *Loader) layer(prefix string, early bool) *Scope {
	s := l.Scope(prefix)
	if early {
		s.precision, s.attention = l.policy.early, l.policy.early
	}
	return s
}

// Attention is the same scope, for the matrices of its attention.
func (s *Scope) Attention() *Scope { return s.in(s.attention) }

// FP32 is the same scope, for matrices that stay in fp32 at every precision.
func (s *Scope) FP32() *Scope { return s.in(device.FP32) }

func (s *Scope) in(precision device.Precision) *Scope {
	other := *s
	other.precision = precision
	return &other
}
