package serve

import (
	"strconv"

	"gavel/model"
)

// object builds a JSON object whose keys stay in order.
type object []model.Field

func (o *object) add(key string, value model.Value) {
	*o = append(*o, model.Field{Key: key, Value: value})
}

func (o *object) value() model.Value { return model.Value{Kind: model.Object, Fields: *o} }

func literal(number string) model.Value { return model.Value{Kind: model.Number, Text: number} }
func float(x float64) model.Value       { return literal(strconv.FormatFloat(x, 'g', -1, 64)) }
func integer(n int) model.Value         { return literal(strconv.Itoa(n)) }
func boolean(b bool) model.Value        { return model.Value{Kind: model.Bool, Text: strconv.FormatBool(b)} }

func texts(items []string) model.Value {
	array := model.Value{Kind: model.Array}
	for _, item := range items {
		array.Items = append(array.Items, model.Text(item))
	}
	return array
}
