package dataset

import (
	gocmp "cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"gavel/internal/testutil"
	"gavel/model"
	"gavel/model/tree"
)

// examples returns each row's text and label by its number.
func examples(w *File) map[string][2]string {
	found := map[string][2]string{}
	for _, item := range w.Examples {
		found[item.ID] = [2]string{tree.Text(testutil.Must(model.ParseValue(item.State))), *item.Labels[0]}
	}
	return found
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want := map[string][2]string{
		"1": {"I was charged twice, 1,284.50 in all", "billing"},
		"2": {`The 27" screen never came; where is it?`, "shipping"},
		"3": {"Is the crème brûlée back on Friday?", "café"},
		"4": {"Two lines:\nrefund me", "billing"},
	}
	table, lines := string(testutil.Must(os.ReadFile("testdata/tickets.csv"))), string(testutil.Must(os.ReadFile("testdata/tickets.jsonl")))
	delimited := func(delimiter rune) string {
		var out strings.Builder
		writer := csv.NewWriter(&out)
		writer.Comma = delimiter
		testutil.Check(writer.WriteAll(testutil.Must(csv.NewReader(strings.NewReader(table)).ReadAll())))
		return out.String()
	}
	files := map[string]string{
		"semicolons.csv":    delimited(';'),
		"sep line.csv":      "sep=;\n" + delimited(';'),
		"tabs.txt":          delimited('\t'),
		"title.csv":         "Tickets, March;;;\n;;;\n" + delimited(';'),
		"empty rows.csv":    strings.ReplaceAll(table, "\n3,", "\n,,,\n \n3,") + ",,,\n",
		"header case.csv":   strings.Replace(table, "text,label", " TEXT , Label ", 1),
		"header again.csv":  strings.ReplaceAll(table, "\n3,", "\n\uFEFFid,text,label,received\n3,"),
		"label case.csv":    strings.NewReplacer("billing", " Billing ", "café", "CAFE\u0301").Replace(table),
		"bare quote.csv":    strings.Replace(table, `"The 27"" screen never came; where is it?"`, `The 27" screen never came; where is it?`, 1),
		"title.jsonl":       "Tickets of March [draft]\n\n" + lines,
		"key case.jsonl":    strings.NewReplacer(`"text"`, `"State"`, `"label"`, `"LABEL"`).Replace(lines),
		"array.json":        "[\n" + strings.ReplaceAll(strings.TrimSpace(lines), "}\n", "},\n") + "\n]",
		"no extension":      lines,
		"several lines.txt": strings.ReplaceAll(lines, `, "`, ",\n  \""),
	}
	for extension, clean := range map[string]string{".csv": table, ".jsonl": lines} {
		files["clean"+extension] = clean
		files["bom and crlf"+extension] = "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n")
		files["fenced"+extension] = "```text\n" + clean + "```\n"
		files["full width"+extension] = strings.ReplaceAll(clean, "billing", "ｂｉｌｌｉｎｇ")
		files["cr"+extension] = strings.ReplaceAll(clean, "\n", "\r")
		files["no last newline"+extension] = strings.TrimSpace(clean)
		files["blank lines"+extension] = "\n\n" + clean + "\n \n"
		files["utf-16"+extension] = testutil.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean))
	}
	digests := map[string]bool{}
	for name, content := range files {
		w, err := Read(t.Context(), save(t, name, content), Options{Question: questionFile})
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		if diff := cmp.Diff(want, examples(w)); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
		var states []json.RawMessage
		for _, example := range w.Examples {
			states = append(states, example.State)
		}
		digests[fmt.Sprintf("%s", states)] = true
	}
	if len(digests) != 1 {
		t.Errorf("the same examples got %d spellings, and would not share a table", len(digests))
	}
}

func TestAmbiguousFilesNameTheLineAndTheCause(t *testing.T) {
	for _, c := range [][3]string{
		{"a.csv", "Title\ntext,state,label\nhi,CA,billing\n", `line 2: both "text" and "state" could hold the text`},
		{"a.csv", "id;subject;body;state;label\n1;Bill;Twice;open;billing\n", `both "state" and "body" could hold the text`},
		{"a.csv", "Nachricht,state,label\nIch wurde doppelt belastet,in progress,billing\n", `both "state" and "Nachricht"`},
		{"a.jsonl", `{"state":"open","内容":"二重に請求されました","label":"billing"}`, `both "state" and "内容"`},
		{"a.csv", "Title\n\nbody;team\nhi;billing\n", `line 3: no text column among "body, team"`},
		{"a.csv", "hi,billing\nho,billing\n", "line 1: no text column"},
		{"a.csv", "text,label\nhi,billing\nhi, there,billing\n", "line 3: 3 cells under a header of 2"},
		{"a.csv", "text,label\n\"a\nb\",billing\nhi,sales\n", `line 4: the label "sales" is not one of the options`},
		{"a.csv", "text,label\nhi\n", "line 2: the label is empty"},
		{"a.csv", "text,label\n,billing\n", "line 2: the text is empty"},
		{"a.csv", "text,label\n\"hi,billing\nho,billing\n", "line 2: a quoted cell does not end"},
		{"a.csv", "text,label\nhi,billing\nhi,caf\xe9\n", "line 3: the text is not UTF-8"},
		{"a.csv", "text,label\nh\x00i,billing\n", "line 2: there is a NUL byte"},
		{"a.csv", "text,label\n", "has no examples"},
		{"a.csv", "", "has no examples"},
		{"a.xlsx", "PK\x03\x04", "save it as CSV"},
		{"a.jsonl", `{"text":"a","label":"billing"}` + "\n\n" + `{"text":"b","label":`, "line 3: the row is not JSON"},
		{"a.jsonl", `"text":"a","label":"billing"}` + "\n" + `{"text":"b","label":"billing"}`, "line 1: not a JSON object"},
		{"a.jsonl", `{"text":"a","label":"billing","label":"café"}`, `line 1: the key "label" occurs twice`},
		{"a.jsonl", `{"text":"a","label":null}`, "line 1: the label is empty"},
	} {
		_, err := Read(t.Context(), save(t, c[0], c[1]), Options{Question: questionFile})
		wantError(t, err, c[2])
	}
}

func TestNamedColumnsAndObjectStates(t *testing.T) {
	path := save(t, "a.jsonl", `{"text": "x", "Ticket Body": {"z": 1.50, "a": []}, "team": "billing"}`)
	w := testutil.Must(Read(t.Context(), path, Options{Question: questionFile, TextColumn: "ticket_body", LabelColumn: "team"}))
	if got := string(w.Examples[0].State); got != `{"z":1.50,"a":[]}` {
		t.Errorf("the state lost its order or spelling: %s", got)
	}
}

func TestQuestionForms(t *testing.T) {
	for _, c := range []struct{ question, label, want, fault string }{
		{`{"type":"noul","instructions":"Spam?"}`, "YES", "true", ""},
		{`{"spam":{"type":"noul","instructions":"Spam?"}}`, "0", "false", ""},
		{`{"head_max_len":300,"questions":{"q":{"type":"choice","criteria":["a","b"]}}}`, "B", "b", ""},
		{`{"type":"score","criteria":["low","high"]}`, "High", "1", ""},
		{`{"type":"score","criteria":["low","high"]}`, "0.0", "0", ""},
		{`{"type":"score","criteria":["low","high"]}`, "2", "1", ""},
		{`{"type":"score","criteria":["low","high"]}`, "1", "", `could mean "high", counting from 0, or "low", counting from 1`},
		{`{"type":"score","criteria":["low","high"]}`, "0\nho,2", "", `line 3: the label "2" is not one`},
		{`{"type":"score","criteria":["1","2","3"]}`, "1", "0", ""},
		{`{"type":"choice","criteria":["us","US"]}`, "US", "US", ""},
		{`{"type":"choice","criteria":["us","US"]}`, "Us", "", "could mean any of"},
		{`{"type":"choice"}`, "a", "", "a choice question lists its options"},
		{`{"type":"box"}`, "a", "", "use choice, score or noul"},
		{"{\n\"type\": \"noul\",\n}", "a", "", "line 2, column 15"},
		{`{"questions":{"a":{"type":"score","criteria":["x"]},"b":{"type":"score","criteria":["x"]}}}`, "a", "", `no "a" label column`},
	} {
		w, err := Read(t.Context(), save(t, "a.csv", "text,label\nhi,"+c.label), Options{Question: save(t, "q.json", "\uFEFF"+c.question)})
		switch {
		case (err != nil) != (c.fault != ""), err != nil && !strings.Contains(err.Error(), c.fault):
			t.Errorf("%s: want the fault %q, got %v", c.question, c.fault, err)
		case err == nil && *w.Examples[0].Labels[0] != c.want:
			t.Errorf("%s: %q became %q, want %q", c.question, c.label, *w.Examples[0].Labels[0], c.want)
		}
	}
}

func TestAnyTextSurvivesCSV(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		texts := rapid.SliceOfN(rapid.StringMatching(`[a"é][a,;|\t\n "]{0,8}[b"]`), 1, 5).Draw(t, "texts")
		var out strings.Builder
		writer := csv.NewWriter(&out)
		writer.Comma = rapid.SampledFrom([]rune(delimiters)).Draw(t, "delimiter")
		rows := [][]string{{"label", "text"}}
		for _, text := range texts {
			rows = append(rows, []string{"billing", text})
		}
		testutil.Check(writer.WriteAll(rows))
		found, err := Read(t.Context(), "-", Options{Question: questionFile, Quotes: "csv", Stdin: strings.NewReader(out.String())})
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, r := range found.Examples {
			got = append(got, tree.Text(testutil.Must(model.ParseValue(r.State))))
		}
		if diff := cmp.Diff(texts, got); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestLabelsMayBeOptional(t *testing.T) {
	for name, c := range map[string]struct{ content, want string }{
		"none.csv":       {"Exported today\nid;text\n1;one\n2;two\n", "one= two="},
		"one column.csv": {"\uFEFFtext\r\none\r\ntwo\r\n", "one= two="},
		"some.csv":       {"March\ntext,label\none,billing\ntwo,\n", "one=billing two="},
		"some.jsonl":     {`{"text":"one","label":"billing"}` + "\n" + `{"text":"two"}`, "one=billing two="},
	} {
		path := save(t, name, c.content)
		w, err := Read(t.Context(), path, Options{Question: questionFile, LabelsOptional: true})
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		var got []string
		for _, item := range w.Examples {
			got = append(got, tree.Text(testutil.Must(model.ParseValue(item.State)))+"="+*gocmp.Or(item.Labels[0], new("")))
		}
		if slices.Sort(got); strings.Join(got, " ") != c.want {
			t.Errorf("%s gave %q", name, got)
		}
		if _, err := Read(t.Context(), path, Options{Question: questionFile}); err == nil {
			t.Errorf("%s passed where labels are needed", name)
		}
		if _, err := Read(t.Context(), path, Options{Question: questionFile, LabelsOptional: true, LabelColumn: "team"}); err == nil {
			t.Errorf("%s passed without the column that was named", name)
		}
	}
}

func TestTheQuestionsOwnColumnIsALabelColumnToo(t *testing.T) {
	path, options := save(t, "a.csv", "text,category,team\nhi,a,b\n"), Options{Question: save(t, "q.json", `{"team":{"type":"choice","criteria":["a","b"]}}`)}
	_, err := Read(t.Context(), path, options)
	wantError(t, err, `both "category" and "team" could hold the label`)
	options.LabelColumn = "team"
	if *testutil.Must(Read(t.Context(), path, options)).Examples[0].Labels[0] != "b" {
		t.Error("the named column was not read")
	}
}

func TestFirstLevelSettlesHowLabelsCount(t *testing.T) {
	for first, want := range map[string]string{"0": "1", "1": "0"} {
		options := Options{Question: save(t, "q.json", `{"type":"score","criteria":["low","high"]}`), FirstLevel: first}
		file := testutil.Must(Read(t.Context(), save(t, "a.csv", "text,label\nhi,1\n"), options))
		if got := *file.Examples[0].Labels[0]; got != want {
			t.Errorf("counting from %s, 1 is level %s", first, got)
		}
	}
}
