package serve

import (
	"strings"
	"testing"

	"gavel/model"
	"gavel/model/family/alias"
)

func TestRouteNamesWhoAnswersAndRunsNobody(t *testing.T) {
	alias.Register("bilingual", alias.Names{Of: map[string][]string{"other": {"multi"}}, Router: &alias.Router{
		Name: "auto", Members: []string{"first", "other"}, Pick: func(r *model.Request) (int, string) {
			if r.State.Text == "hi" {
				return 0, "english"
			}
			return 1, "other_language"
		},
	}})
	asked := 0
	count := func(*model.Request) error { asked++; return nil }
	c := loadContract(t)
	s := newServer(t, Config{}, &fake{name: "first", family: "bilingual", onAnswer: count}, &fake{name: "other", family: "bilingual", onAnswer: count})
	for fields, want := range map[string]string{
		`"model": "other"`: `{"model":"other","repo":"acme/fake","reason":"named"}`,
		`"model": "multi"`: `{"model":"other","repo":"acme/fake","reason":"alias"}`,
		`"model": "auto"`:  `{"model":"first","repo":"acme/fake","reason":"english"}`,
		`"explain": true`:  `{"model":"first","repo":"acme/fake","reason":"default","diagnostic":null}`,
		`"model": "auto", "state": "hola", "explain": true`: `{"model":"other","repo":"acme/fake","reason":"other_language","diagnostic":{"router":"auto","reason":"other_language"}}`,
	} {
		asked = 0
		for _, request := range []string{body(fields), body(fields, `"questions": {}`), `{"state": "hi", ` + fields + `}`} {
			expect(t, c.send(t, s, newPostTo("/v1/route", request)), 200, want)
		}
		if asked > 0 {
			t.Errorf("%s ran a model", fields)
		}
		name, _, _ := strings.Cut(want, ",")
		expect(t, post(s, body(fields)), 200, name)
	}

	expect(t, c.send(t, s, newPostTo("/v1/route", `{}`)), 422, "state: this field is required")
	expect(t, c.send(t, s, newPostTo("/v1/route", `[]`)), 422, "must be an object")
	expect(t, c.send(t, s, newPostTo("/v1/route", body(`"explain": "yes"`))), 422, "explain: must be true or false")
	expect(t, c.send(t, s, newPostTo("/v1/route", body(`"questions": [1]`))), 422, "questions: must be an object")
	expect(t, c.send(t, s, newPostTo("/v1/route", body(`"model": "none"`))), 400, "Unknown model")
	expect(t, c.send(t, s, newPostTo("/v1/route", `{"state": "hi", "lang": "de"}`)), 400, "does not route by task or language")
	expect(t, c.send(t, newServer(t, Config{}), newPostTo("/v1/route", body())), 503, "model_loading")
}
