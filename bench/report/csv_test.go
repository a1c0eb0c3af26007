package report

import (
	"encoding/csv"
	"reflect"
	"strings"
	"testing"

	"gavel/bench/internal/record"
	"gavel/internal/testutil"
)

// fill makes every exported figure known, down to a depth.
func fill(v reflect.Value, depth int) {
	switch kind := v.Kind(); {
	case kind == reflect.Struct:
		for i := range v.NumField() {
			fill(v.Field(i), depth)
		}
	case !v.CanSet() || depth == 0:
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), depth-1)
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), depth-1)
	case kind == reflect.String:
		v.SetString("x")
	case v.CanInt():
		v.SetInt(1)
	case v.CanFloat():
		v.SetFloat(1)
	}
}

// A column whose path is not in the JSON would be empty, and say nothing of it.
func TestEveryCSVColumnFindsItsFigure(t *testing.T) {
	r, c := &result{agentFigures: &agentFigures{}}, &cascade{}
	for _, figures := range []any{r, r.agentFigures, c} {
		fill(reflect.ValueOf(figures).Elem(), 5)
	}
	r.Questions, c.first = nil, r
	r.section = &section{Measure: "x", Reference: "x", Results: []*result{r}, Cascades: []*cascade{c}}
	r.section.Workload = record.Workload{Name: "x", Hard: &record.Hard{}, Pair: &record.Pair{}, Databases: []string{"x"}}
	r.section.BreakEvens = []breakEven{{Machine: r.Target, Load: r.Load, text: "x"}}
	whole := &summary{Options: Options{Monthly: 1}.withDefaults(), Sections: []*section{r.section}}

	rows := testutil.Must(csv.NewReader(strings.NewReader(render(t, &Report{whole}, "csv"))).ReadAll())
	for i, name := range rows[0] {
		if rows[1][i] == "" && name != "question" {
			t.Errorf("%s is empty", name)
		}
	}
}
