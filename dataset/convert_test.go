package dataset

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/parquet-go/parquet-go"
	"github.com/xuri/excelize/v2"
	"pgregory.net/rapid"

	"gavel/internal/testutil"
	"gavel/model"
)

// randomRow has a column of each kind. No text starts as a formula does, which CSV would mark.
type randomRow struct {
	Text   string  `json:"text"   parquet:"text"`
	Note   string  `json:"note"   parquet:"note"`
	Count  int64   `json:"count"  parquet:"count"`
	Amount float64 `json:"amount" parquet:"amount"`
	Flag   bool    `json:"flag"   parquet:"flag"`
}

var randomRows = rapid.SliceOfN(rapid.Custom(func(t *rapid.T) randomRow {
	const pieces = `([a0é請😀 ,;|"'<&\\\t\n\r\x01]|\r\n|_x000D_|text|1e5|null)`
	return randomRow{
		Text:   rapid.StringMatching(pieces+`{0,4}a`).Draw(t, "text"),
		Note:   rapid.StringMatching(pieces+`{0,6}`).Draw(t, "note"),
		Count:  rapid.Int64().Draw(t, "count"),
		Amount: rapid.Float64().Draw(t, "amount"),
		Flag:   rapid.Bool().Draw(t, "flag"),
	}
}), 1, 5)

func (r randomRow) texts() []string {
	return []string{r.Text, r.Note, fmt.Sprint(r.Count), fmt.Sprint(r.Amount), fmt.Sprint(r.Flag)}
}

// writeWithLibrary writes a table with none of our code.
func writeWithLibrary(extension string, rows []randomRow) string {
	header := []string{"text", "note", "count", "amount", "flag"}
	var out strings.Builder
	switch extension {
	case ".jsonl":
		for _, row := range rows {
			testutil.Check(json.NewEncoder(&out).Encode(row))
		}
	case ".parquet":
		testutil.Check(parquet.Write(&out, rows, parquet.MaxRowsPerRowGroup(2)))
	case ".xlsx":
		book := excelize.NewFile()
		testutil.Check(book.SetSheetRow(firstSheet, "A1", &header))
		escape := strings.NewReplacer("\x01", "_x0001_", "_x000D_", "_x005F_x000D_").Replace
		for i, r := range rows {
			cells := []any{escape(r.Text), escape(r.Note), r.Count, r.Amount, r.Flag}
			testutil.Check(book.SetSheetRow(firstSheet, fmt.Sprint("A", i+2), &cells))
			// The call above would round it to 15 digits.
			testutil.Check(book.SetCellDefault(firstSheet, fmt.Sprint("D", i+2), fmt.Sprint(r.Amount)))
		}
		testutil.Check(book.Write(&out))
	default:
		writer := csv.NewWriter(&out)
		writer.Comma = map[string]rune{".csv": ',', ".tsv": '\t'}[extension]
		table := [][]string{header}
		for _, row := range rows {
			table = append(table, row.texts())
		}
		testutil.Check(writer.WriteAll(table))
	}
	return out.String()
}

func TestRandomTablesKeepTheirValuesThroughEachPairOfFormats(t *testing.T) {
	extensions := []string{".csv", ".tsv", ".jsonl", ".parquet", ".xlsx"}
	quotesOf := map[string]string{".csv": "csv", ".tsv": "csv"}
	rapid.Check(t, func(check *rapid.T) {
		rows := randomRows.Draw(check, "rows")
		from := rapid.SampledFrom(extensions).Draw(check, "from")
		in := writeWithLibrary(from, rows)
		for _, to := range extensions {
			options := Options{TextColumn: "text", Stdin: strings.NewReader(in), Quotes: quotesOf[from]}
			written, err := rewrite(t, "-", "b"+to, "x", options)
			if err != nil {
				check.Fatalf("%s to %s: %v", from, to, err)
			}
			got := readValues(t, written, quotesOf[to])
			var want [][]string
			for i, row := range rows {
				want = append(want, append(row.texts(), "x", "0.5"))
				if i < len(got) && sameNumber(got[i][3], want[i][3]) {
					got[i][3] = want[i][3]
				}
			}
			if diff := cmp.Diff(want, got); diff != "" {
				check.Fatalf("%s to %s:\n%s", from, to, diff)
			}
		}
	})
}

func readValues(t *testing.T, file, quotes string) (rows [][]string) {
	options := Options{Question: questionFile, Stdin: strings.NewReader(file), Quotes: quotes}
	source := testutil.Must(Open(t.Context(), "-", options))
	defer source.Close()
	testutil.Check(source.Rows(func(row Row) error {
		var values []string
		for _, c := range row.cells {
			values = append(values, c.flat())
		}
		rows = append(rows, values)
		return nil
	}))
	return rows
}

func TestAConversionToParquetKeepsTheTypesThatItCan(t *testing.T) {
	in := save(t, "a.jsonl", `{"text":"a","n":9007199254740993,"x":1,"ok":true,"long":0.12345678901234567890,"mixed":1}
		{"text":"b","n":null,"x":2.50,"long":1,"mixed":"one"}`)
	written := convert(t, in, "x.parquet")
	got := testutil.Must(states(t, save(t, "b.parquet", written), Options{TextColumn: "n,x,ok,long,mixed"}))
	want := `{"n":9007199254740993,"x":1,"ok":true,"long":"0.12345678901234567890","mixed":"1"} ` +
		`{"n":"","x":2.5,"ok":"","long":"1","mixed":"one"}`
	if got != want {
		t.Errorf("got %s", got)
	}
}

func TestAnUnusedArrayTakesASmallMultipleOfItsRow(t *testing.T) {
	zeros := "[0" + strings.Repeat(",0", 8<<20) + "]"
	for name, text := range map[string]string{
		"a.jsonl": `{"text":"hi","zeros":` + zeros + "}\n",
		"a.tsv":   "text\tzeros\nhi\t" + zeros + "\n",
	} {
		path := save(t, name, text)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		testutil.Must(states(t, path, Options{}))
		runtime.ReadMemStats(&after)
		if times := (after.TotalAlloc - before.TotalAlloc) / uint64(len(text)); times > 10 {
			t.Errorf("a reading of %s allocated %d times its row", name, times)
		}
	}
}

// spyReader looks into a folder while it is being read.
type spyReader struct {
	folder string
	seen   []os.DirEntry
}

func (s *spyReader) Read([]byte) (int, error) {
	s.seen = testutil.Must(os.ReadDir(s.folder))
	return 0, io.EOF
}

func TestTheCopyOfAPipeHasNoName(t *testing.T) {
	spy := &spyReader{folder: t.TempDir()}
	t.Setenv("TMPDIR", spy.folder)
	testutil.Must(states(t, "-", Options{Stdin: io.MultiReader(strings.NewReader("text\nsecret\n"), spy)}))
	if len(spy.seen) > 0 {
		t.Errorf("a kill would leave %v", spy.seen)
	}
}

func TestAFileThatLosesRowsUnseenIsNotWritten(t *testing.T) {
	path := save(t, "a.csv", "text,n\na,1\nb,2\n")
	info := testutil.Must(os.Stat(path))
	source := testutil.Must(Open(t.Context(), path, Options{Question: questionFile}))
	defer source.Close()
	survey := testutil.Must(source.Survey(func(Row) error { return nil }))
	output := testutil.Must(survey.Output("-", []Column{{Name: "a"}}, nil))
	testutil.Check(os.WriteFile(path, []byte("text,n\na,1 b 2\n"), 0o600))
	testutil.Check(os.Chtimes(path, info.ModTime(), info.ModTime()))
	err := output.Write(io.Discard, func(Row) ([]model.Field, error) { return nil, nil })
	wantError(t, err, "had 2 rows when it was checked, and 1")
}
