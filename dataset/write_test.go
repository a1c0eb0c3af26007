package dataset

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/parquet-go/parquet-go"
	"github.com/xuri/excelize/v2"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"gavel/internal/testutil"
)

func TestTextFilesComeBackAsTheyWereWritten(t *testing.T) {
	utf16 := func(text string) string {
		return testutil.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text))
	}
	latin := func(text string) string { return testutil.Must(charmap.Windows1252.NewEncoder().String(text)) }
	for _, c := range []struct{ name, encoding, in, want string }{
		{"excel.csv", "", "\uFEFFid;text\r\n007;\" two\nlines \"\r\n8;\r\n", "\uFEFFid;text;a;p\r\n007;\" two\nlines \";é;0.5\r\n8;;;\r\n"},
		{"title.csv", "", "March\n\ntext,n\n=1+1,1\n\nshort", "March\n\ntext,n,a,p\n=1+1,1,é,0.5\n\nshort,,é,0.5"},
		{"ragged.csv", "", "text,n\nhi,1,,\n", "text,n,,,a,p\nhi,1,,,é,0.5\n"},
		{"one column.csv", "", "text\nhi\n\nho\n", "text,a,p\nhi,é,0.5\n,,\nho,é,0.5\n"},
		{"one column.tsv", "", "text\nhi, there\n", "text\ta\tp\nhi, there\té\t0.5\n"},
		{"header only.csv", "", "id,text\n", "id,text,a,p\n"},
		{"utf-16.txt", "", utf16("n\ttext\r\n1\thi\r\n"), utf16("n\ttext\ta\tp\r\n1\thi\té\t0.5\r\n")},
		{"latin.csv", "windows-1252", latin("text,n\n5 €,1\n"), latin("text,n,a,p\n5 €,1,é,0.5\n")},
		{"a.jsonl", "", "# note\n{\"n\": 1.50, \"text\": \"\\u00e9\"}\r\n{}", "# note\n{\"n\": 1.50, \"text\": \"\\u00e9\",\"a\":\"é\",\"p\":0.5}\r\n{\"a\":null,\"p\":null}"},
		{"array.json", "", "[\n {\n  \"text\": \"hi\"\n }\n]\n", "[\n {\n  \"text\": \"hi\",\"a\":\"é\",\"p\":0.5\n }\n]\n"},
	} {
		if got, err := rewrite(t, save(t, c.name, c.in), "-", "é", Options{Encoding: c.encoding}); err != nil || got != c.want {
			t.Errorf("%s became %q, %v; want %q", c.name, got, err, c.want)
		}
	}
}

func TestAddedTextIsNoFormula(t *testing.T) {
	path := save(t, "a.csv", "n,text\n1,hi\n")
	for answer, want := range map[string]string{"=A1": "'=A1", "+1": "'+1", "@x": "'@x", "-A1": "'-A1", "-1": "-1", "\t=A1": "\"'\t=A1\"", "a;=A1": `"a;=A1"`} {
		if got := testutil.Must(rewrite(t, path, "-", answer, Options{})); got != "n,text,a,p\n1,hi,"+want+",0.5\n" {
			t.Errorf("%q gave %q", answer, got)
		}
	}
}

func TestAnyCellSurvivesRewriting(t *testing.T) {
	rapid.Check(t, func(check *rapid.T) {
		cell := rapid.StringMatching(`[a,;|\t\n "é]{0,6}`)
		rows := append([][]string{{"n", "text"}}, rapid.SliceOfN(rapid.SliceOfN(cell, 2, 2), 1, 5).Draw(check, "rows")...)
		var in strings.Builder
		writer := csv.NewWriter(&in)
		writer.Comma = rapid.SampledFrom([]rune(delimiters)).Draw(check, "delimiter")
		testutil.Check(writer.WriteAll(rows))
		answer := "a" + cell.Draw(check, "answer")
		options := Options{TextColumn: "text", Quotes: "csv", Stdin: strings.NewReader(in.String())}
		reader := csv.NewReader(strings.NewReader(testutil.Must(rewrite(t, "-", "-", answer, options))))
		reader.Comma = writer.Comma
		want := [][]string{{"n", "text", "a", "p"}}
		for _, row := range rows[1:] {
			if want = append(want, append(row, answer, "0.5")); strings.TrimSpace(row[1]) == "" {
				want[len(want)-1] = append(row, "", "")
			}
		}
		if diff := cmp.Diff(want, testutil.Must(reader.ReadAll())); diff != "" {
			check.Fatal(diff)
		}
	})
}

func TestWhatCannotBeWrittenIsRefusedFirst(t *testing.T) {
	for _, c := range []struct{ in, out, encoding, fault string }{
		{"text,a\nhi,x\n", "-", "", `already has a column "a"`},
		{"text\nhi\n", "-", "windows-1252", `"請" cannot be written in windows-1252`},
		{"text,n,n\nhi,1,2\n", "out.jsonl", "", `two columns called "n"`},
		{"text\n" + strings.Repeat("x", 32768) + "\n", "out.xlsx", "", "line 2: a cell has more than the 32767"},
	} {
		if _, err := rewrite(t, save(t, "a.csv", c.in), c.out, "請", Options{Encoding: c.encoding}); err == nil || !strings.Contains(err.Error(), c.fault) {
			t.Errorf("want %q, got %v", c.fault, err)
		}
	}
}

func TestAWorkbookKeepsAllThatItHad(t *testing.T) {
	book := excelize.NewFile()
	testutil.Must(book.NewSheet("Tickets"))
	bold := testutil.Must(book.NewStyle(&excelize.Style{Font: &excelize.Font{Bold: true}}))
	hidden := testutil.Must(book.NewStyle(&excelize.Style{CustomNumFmt: new(";;;")}))
	for i, row := range [][]any{{"March"}, {"n", "text"}, {1.5, "hi", 7}, {2}, nil, {nil, " ho "}} {
		testutil.Check(book.SetSheetRow("Tickets", fmt.Sprint("A", i+1), &row))
	}
	testutil.Check(book.SetCellFormula("Tickets", "A6", "A3+A4"))
	testutil.Check(book.SetCellStyle("Tickets", "A2", "H2", bold))
	testutil.Check(book.SetCellStyle("Tickets", "C3", "C3", hidden))
	testutil.Check(book.AutoFilter("Tickets", "A2:C6", nil))
	before := testutil.Must(book.WriteToBuffer()).String()

	after := testutil.Must(rewrite(t, save(t, "a.xlsx", before), "-", "=1<2", Options{}))
	got := testutil.Must(excelize.OpenReader(strings.NewReader(after)))
	want := [][]string{{"March"}, {"n", "text", "", "a", "p"}, {"1.5", "hi", "7", "=1<2", "0.5"}, {"2"}, nil, {"", " ho ", "", "=1<2", "0.5"}}
	if diff := cmp.Diff(want, testutil.Must(got.GetRows("Tickets", excelize.Options{RawCellValue: true}))); diff != "" {
		t.Error(diff)
	}
	if testutil.Must(got.GetCellFormula("Tickets", "A6")) != "A3+A4" ||
		testutil.Must(got.GetCellFormula("Tickets", "D3")) != "" || testutil.Must(got.GetCellStyle("Tickets", "E2")) != bold {
		t.Error("a formula or a format is wrong")
	}
	for _, part := range openArchive(before).File {
		text := testutil.Must(fs.ReadFile(openArchive(after), part.Name))
		if part.Name != "xl/worksheets/sheet2.xml" && !bytes.Equal(text, testutil.Must(fs.ReadFile(openArchive(before), part.Name))) {
			t.Errorf("%s changed", part.Name)
		}
		if part.Name == "xl/worksheets/sheet2.xml" && (!bytes.Contains(text, []byte(`:E6"></autoFilter>`)) || bytes.Count(text, []byte(`r="D2"`)) != 1) {
			t.Errorf("the filter leaves out the new columns, or a cell is there twice: %s", text)
		}
	}
}

func TestParquetKeepsItsTypesAndOrder(t *testing.T) {
	type own struct {
		Z    int64    `parquet:"z"`
		Text *string  `parquet:"text,optional"`
		Tags []string `parquet:"tags,list"`
	}
	type labelled struct {
		own
		A *string  `parquet:"a,optional"`
		P *float64 `parquet:"p,optional"`
	}
	rows := []own{{1<<62 + 1, new("hi"), []string{"x", "y"}}, {2, nil, []string{}}}
	var in bytes.Buffer
	testutil.Check(parquet.Write(&in, rows, parquet.KeyValueMetadata("owner", "support")))
	out := strings.NewReader(testutil.Must(rewrite(t, save(t, "a.parquet", in.String()), "-", "é", Options{})))
	want := []labelled{{rows[0], new("é"), new(0.5)}, {rows[1], nil, nil}}
	if diff := cmp.Diff(want, testutil.Must(parquet.Read[labelled](out, out.Size())), cmp.AllowUnexported(labelled{})); diff != "" {
		t.Error(diff)
	}
	file := testutil.Must(parquet.OpenFile(out, out.Size()))
	if owner, _ := file.Lookup("owner"); owner != "support" || fmt.Sprint(file.Schema().Columns()) != "[[z] [text] [tags list element] [a] [p]]" {
		t.Errorf("got %q and %v", owner, file.Schema().Columns())
	}
}
