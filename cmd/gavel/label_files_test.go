package main

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gavel/internal/osfile"
	"gavel/internal/testutil"
)

func contentOf(path string) string { return string(testutil.Must(os.ReadFile(path))) }

func TestLabelKeepsAFileThatIsSavedMeanwhile(t *testing.T) {
	const saved = "text\nmy new work\n"
	for _, name := range []string{"rows.csv", "out.csv"} {
		l := newLabelling(t, "text\nb\n")
		l.out = filepath.Join(l.dir, name)
		l.next(func(http.ResponseWriter, string) bool {
			testutil.Check(osfile.Rename(l.save("draft", saved), l.out))
			return false
		})
		l.run("--force").expectFailure(t, name, "changed")
		if contentOf(l.out) != saved {
			t.Errorf("%s holds %q", name, contentOf(l.out))
		}
	}
}

// An edit that keeps the size and the time is one that no reader can see.
func TestLabelFailsIfAnAnswerGoesMissing(t *testing.T) {
	for _, edited := range []string{"text\nb1\ns9\n", "text\nb1\n  \n", "text\nb1\n\n\n\n"} {
		l := newLabelling(t, "text\nb1\ns2\n")
		in := filepath.Join(l.dir, "rows.csv")
		modified := testutil.Must(os.Stat(in)).ModTime()
		l.next(func(_ http.ResponseWriter, state string) bool {
			if state == "s2" {
				testutil.Check(os.Chtimes(l.save("rows.csv", edited), modified, modified))
			}
			return false
		})
		l.run().expectFailure(t, "rows.csv")
		l.wantFiles("out.csv.progress")
	}
}

func TestLabelResumesAfterRowsAreAddedOrSorted(t *testing.T) {
	l := newLabelling(t, "text\nb1\ns2\ns2\nbad\n")
	l.next(func(w http.ResponseWriter, state string) bool {
		if state == "bad" {
			w.WriteHeader(http.StatusBadRequest)
		}
		return state == "bad"
	})
	l.run().expectFailure(t, "1 row(s) got no answer")
	l.next(nil)
	l.save("rows.csv", "text\nb0\ns2\nb1\ns2\n")
	const billing, shipping = ",billing,0.95,1,0.8\n", ",shipping,0.6,1,0.8\n"
	l.wantOut(l.run(), "text,team_answer,team_probability,mood_answer,mood_probability\n"+
		"b0"+billing+"s2"+shipping+"b1"+billing+"s2"+shipping)
	if asked := l.next(nil); len(asked) != 1 || !strings.Contains(asked[0], "b0") {
		t.Errorf("asked %q", asked)
	}
}

func TestLabelMarksTheRowsToReview(t *testing.T) {
	l := newLabelling(t, "id,text\n1,sure\n2,unsure\n3,sent\n4,marked\n5,\n")
	l.save("questions.json", `{"a":{"type":"noul","instructions":"A?"},"b":{"type":"noul","instructions":"B?"}}`)
	l.next(func(w http.ResponseWriter, state string) bool {
		b := map[string]string{
			"sure":   `{"noul":0.8,"x_abstention_threshold":0.7}`,
			"unsure": `{"noul":0.8}`,
			"sent":   `{"noul":1,"x_answered_by":"jev"}`,
			"marked": `{"noul":1,"x_abstention_threshold":1}`,
		}[state]
		_, _ = w.Write([]byte(`{"model":"laya","answers":{"a":{"noul":1},"b":` + b + `}}`))
		return true
	})
	l.wantOut(l.run("--review"),
		"id,text,a_answer,a_probability,a_unsure,a_answered_by,b_answer,b_probability,b_unsure,b_answered_by,unsure\n"+
			"1,sure,true,1,false,laya,true,0.8,false,laya,false\n"+
			"2,unsure,true,1,false,laya,true,0.8,true,laya,true\n"+
			"3,sent,true,1,false,laya,true,1,false,jev,false\n"+
			"4,marked,true,1,false,laya,true,1,true,laya,true\n"+
			"5,,,,,,,,,,\n",
		"Under the threshold: 2 rows")
}

func TestLabelResumesWithAPolicyForTheRowsThatWereTooLong(t *testing.T) {
	l := newLabelling(t, "text\nshort\n"+strings.Repeat("word ", 9000))
	chat := l.url + "/v1/chat/completions,model=m"
	l.url = tinyLaya
	l.run().expectFailure(t, "line 3", "overflow")
	got := l.run("--overflow", "truncate")
	expectReport(t, got.stderr, "Resuming: 1 of 2")
	expectReport(t, got.stdout, "2 answered", "cut the input of 1 row")
	l.url = chat
	l.run("--force", "--overflow", "truncate").expectFailure(t, "drop --overflow")
}
