package main

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"gavel/internal/testutil"
	"gavel/model"
	"gavel/model/parity"
	"gavel/model/tiny"
)

// onQwen has a tiny checkpoint for each way in which a family lays out its rows.
var onQwen = []string{"kev-qwen35", "decider-qwen35", "pplx-d3", "pplx-v1", "clef-qwen35", "mapika-isolated"}

func recordedCase(checkpoint, name string) parity.Case {
	cases := testutil.Must(parity.Read(filepath.Join(tiny.Dir(checkpoint), parity.Expected)))
	return parity.Select(cases, func(c parity.Case) bool { return c.Name == name })[0]
}

func TestAsAFallbackEachFamilyGivesItsOraclesAnswers(t *testing.T) {
	for _, name := range onQwen {
		t.Run(name, func(t *testing.T) {
			c := recordedCase(name, "all-types")
			s := startServer(t, tinyLaya, "--precision", "fp32", "--fallback", "big="+tiny.Dir(name), "--fallback-below", "1")
			reply := s.post(c.Request)
			var got struct {
				Answers map[string]struct {
					Noul          float64
					Probabilities map[string]float64
					By            string `json:"x_answered_by"`
				}
			}
			testutil.Check(json.Unmarshal([]byte(reply.body), &got))
			for i, q := range testutil.Must(model.ParseRequest([]byte(c.Request))).Questions {
				answer := got.Answers[q.ID]
				second := answer.Noul + answer.Probabilities[q.Options[1].Label]
				if answer.By != "big" || math.Abs(second-c.Answers[i][1]) > 1e-4 {
					t.Errorf("%s is %+v, and the oracle's %v", q.ID, answer, c.Answers[i])
				}
			}
		})
	}
}

func TestAsATeacherEachFamilyGivesItsOraclesAnswers(t *testing.T) {
	// The recorded case "noul" asks this of the last row, which alone has no label.
	questions := filepath.Join(t.TempDir(), "questions.json")
	testutil.Check(os.WriteFile(questions, []byte(`{"q1": {"type": "noul", "instructions": "Is it about money?"}}`), 0o600))
	const rows = "text,q1\nRefund me.,yes\nPay me back.,yes\nIt crashed.,no\nIt is slow.,no\nMy card was charged twice.,\n"
	for _, name := range onQwen {
		t.Run(name, func(t *testing.T) {
			out := filepath.Join(t.TempDir(), "head")
			got := runGavel(t, rows, "train", "-", "--questions", questions, "--out", out, "--teacher", tiny.Dir(name),
				"--precision", "fp32", "--encoder", filepath.Join(tiny.Dir("head-bert"), "encoder"))
			if got.status != 0 || !strings.Contains(got.stdout, "on 1 distinct model-labelled") {
				t.Fatalf("got %+v", got)
			}
			_, kept, _ := strings.Cut(string(testutil.Must(os.ReadFile(out+".teacher"))), `"probabilities":`)
			var taught []float64
			testutil.Check(json.NewDecoder(strings.NewReader(kept)).Decode(&taught))
			if want := recordedCase(name, "noul").Answers[0]; math.Abs(taught[1]-want[1]) > 1e-4 {
				t.Errorf("it taught %v, and the oracle has %v", taught, want)
			}
		})
	}
}

func TestUnderStrictJevClefReadsNoIDs(t *testing.T) {
	clef, c := tiny.Dir("clef-qwen35"), recordedCase("clef-qwen35", "noul")
	renamed := strings.Replace(c.Request, `"q1"`, `"money"`, 1)
	for flags, hidden := range map[string]bool{
		clef: false, clef + ",--strict-jev": true, tinyLaya + ",--strict-jev,--fallback-below=1,--fallback=" + clef: true,
	} {
		reply := startServer(t, strings.Split(flags+",--precision=fp32", ",")...).post(renamed)
		got := testutil.Must(strconv.ParseFloat(reply.at("answers", "money", "noul"), 64))
		if asQ1 := math.Abs(got-c.Answers[0][1]) <= 1e-4; asQ1 != hidden {
			t.Errorf("%s: got %v, and under the id q1 the oracle has %v", flags, got, c.Answers[0][1])
		}
	}
}
