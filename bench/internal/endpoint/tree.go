package endpoint

import "encoding/json"

// tree is a JSON value of any shape. Servers differ in their optional fields,
// and one of an unexpected type must not spoil a good answer.
type tree struct{ value any }

// parseTree returns null for anything but JSON.
func parseTree(data []byte) (t tree) {
	if json.Unmarshal(data, &t.value) != nil {
		return tree{}
	}
	return t
}

// at follows keys and indexes, and returns null where the path ends.
func (t tree) at(path ...any) tree {
	for _, step := range path {
		var next any
		switch step := step.(type) {
		case string:
			next = t.fields()[step]
		case int:
			if items := t.items(); step < len(items) {
				next = items[step]
			}
		}
		t = tree{next}
	}
	return t
}

func (t tree) fields() map[string]any {
	fields, _ := t.value.(map[string]any)
	return fields
}

func (t tree) items() []any {
	items, _ := t.value.([]any)
	return items
}

func (t tree) text() string {
	text, _ := t.value.(string)
	return text
}

// number returns nil for anything that is not a plausible count, time or charge.
func (t tree) number() *float64 {
	if number, ok := t.value.(float64); ok && number >= 0 && number < 1e15 {
		return &number
	}
	return nil
}

func (t tree) flag() *bool {
	if flag, ok := t.value.(bool); ok {
		return &flag
	}
	return nil
}

func (t tree) present() *tree {
	if t.value == nil {
		return nil
	}
	return &t
}

func (t tree) String() string {
	text, _ := json.Marshal(t.value) // It came from JSON.
	return string(text)
}
