package head

import (
	"context"
	"sync"

	"gavel/model/bert"
	"gavel/model/device"
	"gavel/model/nn"
)

// minSharedValues keeps the self-check's tiny encoder on the very device that it is to check.
var minSharedValues int64 = 1_000_000

// encoderKey is equal for the heads that can run on one copy of their encoder.
type encoderKey struct {
	Encoder
	device    string
	options   device.Options
	precision device.Precision
	oneShape  bool
}

// sharedEncoder lives on the device of the first head that needed it, until the last is closed.
type sharedEncoder struct {
	*bert.Embedder
	key    encoderKey
	device *device.Device
	users  int
}

var shared = struct {
	sync.Mutex
	encoders map[encoderKey]*sharedEncoder
}{encoders: map[encoderKey]*sharedEncoder{}}

func acquireEncoder(ctx context.Context, id Encoder, c *bert.Checkpoint, target nn.Target) (*sharedEncoder, error) {
	key := encoderKey{id, target.Device.Name(), target.Device.Options(), target.Precision, target.OneShape}
	e := findEncoder(key)
	if e != nil {
		return e, nil
	}
	embedder, err := c.Load(ctx, target)
	if err != nil {
		return nil, err
	}
	target.Device.Retain()
	e = &sharedEncoder{Embedder: embedder, key: key, device: target.Device, users: 1}
	if c.MatrixValues() >= minSharedValues {
		shared.Lock()
		defer shared.Unlock()
		shared.encoders[key] = e
	}
	return e, nil
}

func findEncoder(key encoderKey) *sharedEncoder {
	shared.Lock()
	defer shared.Unlock()
	e := shared.encoders[key]
	if e == nil || e.CheckWeights() != nil {
		return nil
	}
	e.users++
	return e
}

func (e *sharedEncoder) release() error {
	shared.Lock()
	e.users--
	last := e.users == 0
	if last && shared.encoders[e.key] == e {
		delete(shared.encoders, e.key)
	}
	shared.Unlock()
	if !last {
		return nil
	}
	defer e.device.Close()
	return e.Close()
}
