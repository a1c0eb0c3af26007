//go:build !noengine

package serve

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"gavel/model"
)

func TestModelNames(t *testing.T) {
	s := newServer(t, Config{},
		&fake{name: "tuned", family: "laya"}, &fake{name: "kev-4b", family: "kev"},
		&fake{name: "laya-multilingual", family: "laya"}, &fake{name: "laya-typed", family: "laya"},
		&fake{name: "ml", family: "kev"})
	for asked, want := range map[string]string{
		"": "tuned", "jev-latest": "tuned", "jev-preview": "tuned", "jev-1.14.0": "tuned", "laya-rl-agent": "tuned",
		"jev-1.13": "tuned", "jev-1.15.0": "tuned", "typesafe/jev-1.13": "tuned", "~typesafe/jev-latest": "tuned", "typesafe-ai/jev": "tuned",
		"kev-4b": "kev-4b", "kev-latest": "kev-4b",
		" Multilingual": "laya-multilingual", "typed-decisions": "laya-typed",
		"ml": "ml",
	} {
		expect(t, post(s, body(`"model": "`+asked+`"`)), 200, `{"model":"`+want+`"`)
	}
	for _, other := range []string{"laya", "english", "kev-9b", "gpt", "jevons", "other/jev-1.13"} {
		expect(t, post(s, body(`"model": "`+other+`"`)), 400, "Unknown model: "+other+";")
	}

	english := newServer(t, Config{}, &fake{name: "laya", family: "laya"})
	expect(t, post(english, body(`"model": "english"`)), 200, `{"model":"laya"`)
	expect(t, post(english, body(`"model": "kev-latest"`)), 400, "has loaded: laya")
}

func TestListModels(t *testing.T) {
	s := newServer(t, Config{}, &fake{name: "laya", family: "laya"}, &fake{name: "jev-preview", family: "kev"})
	got := decode[struct{ Models []map[string]string }](t, get(s, "/v1/models")).Models
	for _, entry := range got {
		if _, err := time.Parse(time.DateOnly, entry["release_date"]); err != nil {
			t.Error(err)
		}
		delete(entry, "release_date")
	}
	entry := func(name, family, description string) map[string]string {
		return map[string]string{
			"name": name, "description": description, "x_family": family,
			"x_source": "acme/fake", "x_revision": "abc", "x_device": "cpu", "x_precision": "fp32",
		}
	}
	want := []map[string]string{
		entry("laya", "laya", "A laya model from acme/fake"),
		entry("jev-preview", "kev", "A kev model from acme/fake"),
		entry("jev-latest", "laya", "Another name for laya"),
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestLayaAutoPicksByTheStatesLanguage(t *testing.T) {
	both := []model.Model{&fake{name: "laya", family: "laya"}, &fake{name: "laya-multilingual", family: "laya"}}
	s := newServer(t, Config{}, both...)
	for state, want := range map[string]string{
		`"I was charged twice, see https://de.example.com/der/die/und"`:           `"model":"laya","reason":"english"`,
		`{"the_message_from_the_customer": ["Ich habe die Ware nicht erhalten"]}`: `"model":"laya-multilingual","reason":"other_language"`,
		`"二重に請求されました"`:                                                            `"model":"laya-multilingual","reason":"other_script"`,
		`{"what is the total": 12}`:                                               `"model":"laya-multilingual","reason":"undecided"`,
	} {
		for _, name := range []string{"laya-auto", "convaiinnovations/laya"} {
			response := post(s, body(`"model": "`+name+`"`, `"state": `+state))
			expect(t, response, 200, `"x_routing":{`+want+`}`)
			picked, _, _ := strings.Cut(want, ",")
			expect(t, response, 200, "{"+picked+`,"answers"`)
		}
	}
	expect(t, get(s, "/v1/models"), 200, `"name":"laya-auto"`)

	french := body(`"state": "Je ne trouve pas mon colis"`)
	expect(t, post(s, french), 200, `{"model":"laya","answers"`)
	expect(t, post(newServer(t, Config{DefaultModel: "laya-auto"}, both...), french), 200, `{"model":"laya-multilingual","answers"`)
	expect(t, post(newServer(t, Config{}, both[0]), body(`"model": "laya-auto"`)), 400, "needs both")
}

func TestABatchRoutesEachState(t *testing.T) {
	s := newServer(t, Config{}, &fake{name: "laya", family: "laya"}, &fake{name: "laya-multilingual", family: "laya"})
	response := postBatch(s, batchOf(`"Где мой заказ?", "Where is my order?", "Wo ist mein Paket?"`, `"model": "laya-auto"`))
	got := decode[struct{ Results []struct{ Model string } }](t, response).Results
	if len(got) != 3 || got[0].Model != "laya-multilingual" || got[1].Model != "laya" || got[2] != got[0] {
		t.Errorf("got %s", response.Body)
	}
}

func TestModelTags(t *testing.T) {
	s := newServer(t, Config{},
		&fake{name: "tuned", family: "laya"}, &fake{name: "laya", family: "laya"}, &fake{name: "kev-4b", family: "kev"},
		&fake{name: "laya-multilingual", family: "laya"}, &fake{name: "laya-typed", family: "laya"},
		&fake{name: "Own:latest", family: "laya"}, &fake{name: "Own", family: "laya"})
	for asked, want := range map[string]string{
		"tuned:latest": "tuned", "laya:latest": "laya", "kev-4b:latest": "kev-4b", "Own:latest": "Own:latest",
		"laya:en": "laya", "laya:multilingual": "laya-multilingual", "laya:typed-decisions": "laya-typed",
		"kev:4b": "kev-4b", "kev:latest": "kev-4b", "jev:latest": "tuned",
	} {
		expect(t, post(s, body(`"model": "`+asked+`"`)), 200, `{"model":"`+want+`"`)
	}
	for _, other := range []string{"other:latest", ":latest", "tuned:en", "laya:fr", "kev:9b"} {
		expect(t, post(s, body(`"model": "`+other+`"`)), 400, "Unknown model: "+other+";")
	}
}
