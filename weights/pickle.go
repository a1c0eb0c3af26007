package weights

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
)

// The opcodes that Python writes for plain data in protocols 2 to 5, named as in pickletools.
const (
	opMark            = '('
	opStop            = '.'
	opNone            = 'N'
	opBinInt          = 'J'
	opBinInt1         = 'K'
	opBinInt2         = 'M'
	opBinFloat        = 'G'
	opBinUnicode      = 'X'
	opEmptyList       = ']'
	opAppend          = 'a'
	opAppends         = 'e'
	opEmptyDict       = '}'
	opSetItem         = 's'
	opSetItems        = 'u'
	opEmptyTuple      = ')'
	opTuple           = 't'
	opBinGet          = 'h'
	opLongBinGet      = 'j'
	opBinPut          = 'q'
	opLongBinPut      = 'r'
	opGlobal          = 'c'
	opReduce          = 'R'
	opBuild           = 'b'
	opBinPersID       = 'Q'
	opProto           = 0x80
	opTuple1          = 0x85
	opTuple2          = 0x86
	opTuple3          = 0x87
	opNewTrue         = 0x88
	opNewFalse        = 0x89
	opLong1           = 0x8a
	opShortBinUnicode = 0x8c
	opStackGlobal     = 0x93
	opMemoize         = 0x94
	opFrame           = 0x95
)

// global is the name of a Python class or function. It is only ever compared, never called.
type global string

const (
	orderedDict   global = "collections.OrderedDict"
	rebuildTensor global = "torch._utils._rebuild_tensor_v2"
	floatStorage  global = "torch.FloatStorage"
)

// What a pickle describes, besides nil, bool, int64, float64 and string. Lists and dicts are
// pointers because a pickle fills them after it has stored references to them.
type (
	pickledTuple  []any
	pickledList   struct{ items []any }
	pickledDict   struct{ keysAndValues []any }
	pickledTensor struct{ arguments pickledTuple } // of rebuildTensor
	persistentID  struct{ id any }
)

// maxPickleValues bounds the steps of a pickle, and the values that its references expand to.
const maxPickleValues = 1 << 20

var errMalformedPickle = errors.New("its pickle is malformed")

// unpickler is a stack machine that builds data and runs nothing. After a fault its methods
// return zero values, and the first fault is kept in err.
type unpickler struct {
	input []byte
	stack []any
	marks []int
	memo  map[uint64]any
	err   error
}

func unpickle(data []byte) (any, error) {
	u := &unpickler{input: data, memo: map[uint64]any{}}
	for range maxPickleValues {
		op := u.take(1)[0]
		if op == opStop {
			root := u.pop()
			return root, u.err
		}
		u.step(op)
		if u.err != nil {
			return nil, u.err
		}
	}
	return nil, fmt.Errorf("its pickle has more than %d steps", maxPickleValues)
}

func (u *unpickler) step(op byte) {
	if value, ok := u.value(op); ok {
		u.stack = append(u.stack, value)
		return
	}
	switch op {
	case opProto:
		u.take(1)
	case opFrame:
		u.take(8)
	case opMark:
		u.marks = append(u.marks, len(u.stack))
	case opBinPut:
		u.memo[u.unsigned(1)] = u.top()
	case opLongBinPut:
		u.memo[u.unsigned(4)] = u.top()
	case opMemoize:
		u.memo[uint64(len(u.memo))] = u.top()
	case opAppend:
		u.extendList(u.popLast(1))
	case opAppends:
		u.extendList(u.popMarked())
	case opSetItem:
		u.extendDict(u.popLast(2))
	case opSetItems:
		u.extendDict(u.popMarked())
	case opBuild:
		u.pop() // a state dict's _metadata
		u.extendDict(nil)
	default:
		u.fail(fmt.Errorf("its pickle uses the unsupported opcode 0x%02x", op))
	}
}

// value carries out the opcodes that push one value.
func (u *unpickler) value(op byte) (any, bool) {
	switch op {
	case opNone:
		return nil, true
	case opNewTrue, opNewFalse:
		return op == opNewTrue, true
	case opBinInt1:
		return int64(u.unsigned(1)), true
	case opBinInt2:
		return int64(u.unsigned(2)), true
	case opBinInt:
		return int64(int32(u.unsigned(4))), true
	case opLong1:
		return u.long(), true
	case opBinFloat:
		return math.Float64frombits(binary.BigEndian.Uint64(u.take(8))), true
	case opShortBinUnicode:
		return string(u.take(u.unsigned(1))), true
	case opBinUnicode:
		return string(u.take(u.unsigned(4))), true
	case opEmptyList:
		return &pickledList{}, true
	case opEmptyDict:
		return &pickledDict{}, true
	case opEmptyTuple:
		return pickledTuple{}, true
	case opTuple1, opTuple2, opTuple3:
		return pickledTuple(u.popLast(int(op-opTuple1) + 1)), true
	case opTuple:
		return pickledTuple(u.popMarked()), true
	case opBinGet:
		return u.recall(u.unsigned(1)), true
	case opLongBinGet:
		return u.recall(u.unsigned(4)), true
	case opGlobal:
		return u.global(u.line(), u.line()), true
	case opStackGlobal:
		name, _ := u.pop().(string)
		module, _ := u.pop().(string)
		return u.global(module, name), true
	case opReduce:
		return u.reduce(), true
	case opBinPersID:
		return persistentID{u.pop()}, true
	}
	return nil, false
}

func (u *unpickler) global(module, name string) global {
	g := global(module + "." + name)
	if g != orderedDict && g != rebuildTensor && g != floatStorage {
		u.fail(fmt.Errorf("its pickle names the global %.100q, which is not accepted", g))
	}
	return g
}

func (u *unpickler) reduce() any {
	arguments, isTuple := u.pop().(pickledTuple)
	switch callable, _ := u.pop().(global); {
	case isTuple && callable == orderedDict && len(arguments) == 0:
		return &pickledDict{}
	case isTuple && callable == rebuildTensor:
		return pickledTensor{arguments}
	}
	u.fail(errMalformedPickle)
	return nil
}

func (u *unpickler) extendList(items []any) {
	if list, ok := u.top().(*pickledList); ok {
		list.items = append(list.items, items...)
	} else {
		u.fail(errMalformedPickle)
	}
}

func (u *unpickler) extendDict(keysAndValues []any) {
	if dict, ok := u.top().(*pickledDict); ok && len(keysAndValues)%2 == 0 {
		dict.keysAndValues = append(dict.keysAndValues, keysAndValues...)
	} else {
		u.fail(errMalformedPickle)
	}
}

func (u *unpickler) recall(key uint64) any {
	value, stored := u.memo[key]
	if !stored {
		u.fail(errMalformedPickle)
	}
	return value
}

// long reads a little-endian integer in two's complement.
func (u *unpickler) long() int64 {
	digits := slices.Clone(u.take(u.unsigned(1)))
	slices.Reverse(digits)
	value := new(big.Int).SetBytes(digits)
	if len(digits) > 0 && digits[0] >= 0x80 {
		value.Sub(value, new(big.Int).Lsh(big.NewInt(1), uint(8*len(digits))))
	}
	if !value.IsInt64() {
		u.fail(errors.New("its pickle holds an integer of more than 64 bits"))
	}
	return value.Int64()
}

func (u *unpickler) take(count uint64) []byte {
	if count > uint64(len(u.input)) {
		u.fail(errors.New("its pickle is truncated"))
		return make([]byte, 8)
	}
	taken := u.input[:count]
	u.input = u.input[count:]
	return taken
}

func (u *unpickler) unsigned(width uint64) uint64 {
	var padded [8]byte
	copy(padded[:], u.take(width))
	return binary.LittleEndian.Uint64(padded[:])
}

func (u *unpickler) line() string {
	line, _, _ := bytes.Cut(u.input, []byte("\n"))
	u.take(uint64(len(line)) + 1)
	return string(line)
}

func (u *unpickler) top() any {
	value := u.pop()
	u.stack = append(u.stack, value)
	return value
}

func (u *unpickler) pop() any { return u.popLast(1)[0] }

// popLast removes count values, none of which may lie under an open mark.
func (u *unpickler) popLast(count int) []any {
	start := len(u.stack) - count
	if start < 0 || (len(u.marks) > 0 && start < u.marks[len(u.marks)-1]) {
		u.fail(errMalformedPickle)
		return make([]any, count)
	}
	values := slices.Clone(u.stack[start:])
	u.stack = u.stack[:start]
	return values
}

func (u *unpickler) popMarked() []any {
	if len(u.marks) == 0 {
		u.fail(errMalformedPickle)
		return nil
	}
	mark := u.marks[len(u.marks)-1]
	u.marks = u.marks[:len(u.marks)-1]
	return u.popLast(len(u.stack) - mark)
}

func (u *unpickler) fail(err error) {
	if u.err == nil {
		u.err = err
	}
}
