package dataset

import (
	"testing"

	"gavel/internal/testutil"
)

func TestNoRowIsLostToAHeaderOrAQuote(t *testing.T) {
	for _, c := range []struct{ name, content, states, fault string }{
		{"names.csv", "text,kind\nfirst,a\nquestion,answer\nlast,b\n", `"first" "question" "last"`, ""},
		{"one column.csv", "text\nhi\ntext\nho\n", `"hi" "text" "ho"`, ""},
		{"channel.csv", "id,body,channel\n1,Charged twice,email\n2,Where is it,text\n3,Refund me,phone\n",
			"", `line 1: no text column among "id, body, channel"; call it "state", or set --text-column`},
		{"index.csv", ",body,channel\n0,Where is it,text\n1,Refund me,phone\n", "", "--header-line 2"},
		{"word.csv", "body\nhello\nquestion\nbye\n", "", "line 1: no text column"},
		{"other delimiter.csv", "id;body\n1;Call, text, or write\n2;Call, or not\n", "", "line 1: no text column"},
		{"inside.csv", "id,body\n1,\"See\nid,text\nbelow\"\n2,hi\n", "", "line 1: no text column"},
		{"title.csv", "Query\nid;text\n1;hi\n", "", "set --header-line to 1 or 2"},
		{"real title.csv", "Exported by,Ann\n\nid,text,kind\n1,hi,a\n", `"hi"`, ""},
		{"unnamed index.csv", ",body\n0,text\n1,bye\n", "", "line 1: no text column"},
		{"heading.csv", "Exported on March 4, 2026, by Ann\n\nid,text\n1,hi\n", `"hi"`, ""},
		{"heading of one column.csv", "Tickets\n\ntext\nhi\n", `"hi"`, ""},
		{"comments.csv", "# a, b, c\n# d\ntext\nhi\n", `"hi"`, ""},
		{"blank row.csv", "id,body\n1,hi\n\n2,text\n3,bye\n", "", "line 1: no text column"},
		{"double spaced.csv", "id,body\n\n1,text\n\n2,bye\n", "", "line 1: no text column"},
		{"tall header.csv", "id,\"full\nbody\"\n1,text\n2,bye\n", "", "line 1: no text column"},
		{"bars in a text.csv", "text\nerror | message | here\nok\n", `"error | message | here" "ok"`, ""},
		{"commas in a text.tsv", "text\nCall, text, or write\n", `"Call, text, or write"`, ""},
		{"inches.tsv", "id\ttext\n1\t\"Hi\n2\tok\n3\t27\"\n", "", "line 2: a quote here could enclose a cell"},
		{"one line.tsv", "text\tsize\n\"Hi\t27\"\n", "", "--quotes none"},
		{"one column.tsv", "text\n\"Hi\nok\n27\"\n", "", "--quotes none"},
		{"short row.txt", "id|text|n\n1|\"Hi|5\n2|27\"\n", "", "--quotes none"},
		{"excel.tsv", "id\ttext\tn\n1\t\"Hi,\r\nAnn\"\t5\n", `"Hi,\nAnn"`, ""},
		{"letter.csv", "id,text\n1,\"Hi\nthanks, Ann\"\n", `"Hi\nthanks, Ann"`, ""},
		{"cut.json", `[{"text":"a"},{"text":"b"},`, "", "the array does not end"},
		{"strings.jsonl", "\"first\"\n{\"text\":\"a\"}\n", "", "line 1: not a JSON object"},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, err := states(t, save(t, c.name, c.content), Options{})
			if c.fault != "" {
				wantError(t, err, c.fault)
			} else if err != nil || got != c.states {
				t.Errorf("got %s, %v", got, err)
			}
		})
	}
}

func TestTheSeparatorFollowsTheExtension(t *testing.T) {
	for _, c := range []struct{ in, content, out, want string }{
		{"a.csv", "n,text\n1,\"a,b\"\n", "x.tsv", "n\ttext\ta\tp\n1\t\"a,b\"\tx\t0.5\n"},
		{"a.tsv", "n\ttext\n 1 \ta,b\n", "x.CSV", "n,text,a,p\n\" 1 \",\"a,b\",x,0.5\n"},
		{"a.txt", "n;text\n1;a,b\n", "x.csv", "n;text;a;p\n1;a,b;x;0.5\n"},
		{"a.json", "[\n {\n  \"text\": \"a\"\n },\n {\"text\": \"b\"}\n]", "x.jsonl",
			`{"text":"a","a":"x","p":0.5}` + "\n" + `{"text": "b","a":"x","p":0.5}` + "\n"},
	} {
		if got := convert(t, save(t, c.in, c.content), c.out); got != c.want {
			t.Errorf("%s to %s: got %q, want %q", c.in, c.out, got, c.want)
		}
	}
}

func TestFlagsSettleTheHeaderAndTheQuotes(t *testing.T) {
	inches := save(t, "a.tsv", "id\ttext\n1\t\"Hi\n2\tok\n3\t27\"\n")
	titled := save(t, "a.csv", "Exported by,Ann\nid,text\n1,hi\n")
	for _, c := range []struct {
		path    string
		options Options
		want    string
	}{
		{inches, Options{Quotes: "none"}, `"\"Hi" "ok" "27\""`},
		{inches, Options{Quotes: "csv"}, `"Hi\n2\tok\n3\t27"`},
		{titled, Options{HeaderLine: 2}, `"hi"`},
	} {
		if got := testutil.Must(states(t, c.path, c.options)); got != c.want {
			t.Errorf("%+v: got %s", c.options, got)
		}
	}
	got := testutil.Must(rewrite(t, inches, "-", "a,b", Options{Quotes: "none"}))
	if want := "id\ttext\ta\tp\n1\t\"Hi\ta,b\t0.5\n2\tok\ta,b\t0.5\n3\t27\"\ta,b\t0.5\n"; got != want {
		t.Errorf("got %q", got)
	}
	for options, want := range map[Options]string{
		{HeaderLine: 9}: "line 9: no columns are named here", {Quotes: "double"}: "give csv or none",
	} {
		_, err := states(t, titled, options)
		wantError(t, err, want)
	}
}
