package dataset

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	flatbuffers "github.com/google/flatbuffers/go"
	"github.com/parquet-go/parquet-go"

	"gavel/model"
)

// This file reads and extends Arrow's schema, which parquet-go does not know.

// Arrow stores its own schema in a Parquet file, for the types that Parquet lacks: a duration's
// unit, a timestamp's zone, a category. It is a FlatBuffer, laid out by Arrow's Message.fbs and Schema.fbs.
const arrowSchemaKey = "ARROW:schema"

// The slots of its tables.
const (
	messageVersion, messageHeaderType, messageHeader = 0, 1, 2
	schemaFields, schemaMetadata                     = 1, 2
	fieldName, fieldNullable, fieldTypeID, fieldType = 0, 1, 2, 3
	fieldChildren                                    = 5
)

// Its ids of a message and of types.
const (
	arrowSchemaMessage                              = 1
	arrowFloat, arrowUTF8, arrowBool, arrowDuration = 3, 5, 6, 18
)

// arrowContinuation starts a message, before its length, since Arrow 0.15.
const arrowContinuation = 0xFFFFFFFF

// flatTable reads a FlatBuffer's table. Its methods panic if that is damaged.
type flatTable struct{ *flatbuffers.Table }

// slot returns where a slot's content is, or 0 if it has none.
func (t flatTable) slot(slot int) flatbuffers.UOffsetT {
	offset := t.Offset(slotOffset(slot))
	if offset == 0 {
		return 0
	}
	return t.Pos + flatbuffers.UOffsetT(offset)
}

func slotOffset(slot int) flatbuffers.VOffsetT { return flatbuffers.VOffsetT(4 + 2*slot) }

func (t flatTable) follow(pointer flatbuffers.UOffsetT) flatTable {
	return flatTable{&flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(pointer)}}
}

// tables returns the items of a vector.
func (t flatTable) tables(slot int) (items []flatTable) {
	if t.slot(slot) == 0 {
		return nil
	}
	vector := t.Indirect(t.slot(slot))
	for i := range flatbuffers.UOffsetT(t.GetUint32(vector)) {
		items = append(items, t.follow(vector+4+4*i))
	}
	return items
}

func openArrowSchema(encoded string) (message, schema flatTable, err error) {
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return message, schema, err
	}
	if binary.LittleEndian.Uint32(data) == arrowContinuation {
		data = data[4:]
	}
	message = flatTable{&flatbuffers.Table{Bytes: data[4:]}}.follow(0)
	return message, message.follow(message.slot(messageHeader)), nil
}

// durationUnits returns the unit of each leaf column that Arrow says is a duration.
// Like Arrow, it ignores a schema that does not fit the file.
func durationUnits(file *parquet.File) map[int]time.Duration {
	encoded, found := file.Lookup(arrowSchemaKey)
	if !found {
		return nil
	}
	units, leaves := map[int]time.Duration{}, 0
	err := catchPanic(func() error {
		_, schema, err := openArrowSchema(encoded)
		if err != nil {
			return err
		}
		pending := schema.tables(schemaFields)
		for visits := 0; len(pending) > 0; visits++ {
			if visits > len(file.Metadata().Schema) {
				return errors.New("it has more fields than the file")
			}
			field, children := pending[0], pending[0].tables(fieldChildren)
			pending = pending[1:]
			if len(children) > 0 {
				pending = slices.Concat(children, pending)
				continue
			}
			if field.GetByteSlot(slotOffset(fieldTypeID), 0) == arrowDuration {
				unit := field.follow(field.slot(fieldType)).GetInt16Slot(slotOffset(0), 1)
				units[leaves] = []time.Duration{time.Second, time.Millisecond, time.Microsecond, time.Nanosecond}[unit]
			}
			leaves++
		}
		return nil
	})
	if err != nil || leaves != len(file.Schema().Columns()) {
		return nil
	}
	return units
}

// extendArrowSchema adds fields to a schema. A FlatBuffer's pointers are relative and lead
// forward, so the old one becomes the end of the new, and its tables are used where they lie.
func extendArrowSchema(encoded string, added []Column) (extended string, err error) {
	err = catchPanic(func() error {
		message, schema, err := openArrowSchema(encoded)
		if err != nil {
			return err
		}
		b := flatbuffers.NewBuilder(0)
		b.Prep(8, len(message.Bytes))
		for _, old := range slices.Backward(message.Bytes) {
			b.PlaceByte(old)
		}
		start := b.Offset() // A builder counts from the end.

		var fields []flatbuffers.UOffsetT
		for _, field := range schema.tables(schemaFields) {
			fields = append(fields, start-field.Pos)
		}
		for _, column := range added {
			fields = append(fields, buildArrowField(b, column))
		}
		fieldVector := b.CreateVectorOfTables(fields)
		b.StartObject(schemaMetadata + 1)
		b.PrependUOffsetTSlot(schemaFields, fieldVector, 0)
		if metadata := schema.slot(schemaMetadata); metadata != 0 {
			b.PrependUOffsetTSlot(schemaMetadata, start-schema.Indirect(metadata), 0)
		}
		header := b.EndObject()
		b.StartObject(messageHeader + 1)
		b.PrependInt16Slot(messageVersion, message.GetInt16Slot(slotOffset(messageVersion), 0), 0)
		b.PrependByteSlot(messageHeaderType, arrowSchemaMessage, 0)
		b.PrependUOffsetTSlot(messageHeader, header, 0)
		b.Finish(b.EndObject())

		out := binary.LittleEndian.AppendUint32(nil, arrowContinuation)
		out = binary.LittleEndian.AppendUint32(out, uint32(len(b.FinishedBytes())))
		extended = base64.StdEncoding.EncodeToString(append(out, b.FinishedBytes()...))
		return nil
	})
	return extended, err
}

func buildArrowField(b *flatbuffers.Builder, column Column) flatbuffers.UOffsetT {
	const doublePrecision = 2
	name := b.CreateString(column.Name)
	children := b.CreateVectorOfTables(nil)
	typeID := byte(arrowUTF8)
	b.StartObject(1)
	switch column.Kind {
	case model.Number:
		typeID = arrowFloat
		b.PrependInt16Slot(0, doublePrecision, 0)
	case model.Bool:
		typeID = arrowBool
	}
	details := b.EndObject()
	b.StartObject(fieldChildren + 1)
	b.PrependUOffsetTSlot(fieldName, name, 0)
	b.PrependBoolSlot(fieldNullable, true, false)
	b.PrependByteSlot(fieldTypeID, typeID, 0)
	b.PrependUOffsetTSlot(fieldType, details, 0)
	b.PrependUOffsetTSlot(fieldChildren, children, 0)
	return b.EndObject()
}
