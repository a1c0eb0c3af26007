package builder

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"gonum.org/v1/gonum/stat/combin"

	"gavel/bench/internal/record"
	"gavel/bench/internal/sqltest"
	"gavel/dataset"
	"gavel/target"
)

// embedAngles serves embeddings of texts that start with an angle in degrees. Their
// lengths differ, and their order is reversed.
func embedAngles(t *testing.T) target.Target {
	return embedBy(t, func(texts []string) (data []any) {
		for i, text := range slices.Backward(texts) {
			degrees, _ := strconv.ParseFloat(strings.Fields(text)[0], 64)
			sin, cos := math.Sincos(degrees * math.Pi / 180)
			data = append(data, map[string]any{"index": i, "embedding": []float64{cos * float64(i+1), sin * float64(i+1)}})
		}
		return data
	})
}

func embedBy(t *testing.T, data func(texts []string) []any) target.Target {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			Model string
			Input []string
		}
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil || request.Model != "m" || r.URL.Path != "/v1/embeddings" {
			t.Errorf("got %+v at %s: %v", request, r.URL, err)
		}
		_ = json.NewEncoder(w).Encode(map[string]any{"data": data(request.Input)})
	}))
	t.Cleanup(server.Close)
	return target.Target{Source: server.URL + "/v1/embeddings", Model: "m"}
}

// newConfig has 21 questions of each class, all of a class at one angle, so that a question's 20 neighbours
// are its own class. But 5 of b's sit among a's, and 4 of d's among e's. So, of the neighbours:
//
//	a's 16 and the 5 strays have 5 and 16 elsewhere: hard
//	e's 17 have 4 elsewhere: not hard; its 4 strays have 17: hard
func newConfig(t *testing.T) Config {
	dir, rows := t.TempDir(), "text,label\n"
	for _, spot := range []struct {
		degrees, count int
		class          string
	}{{0, 16, "a"}, {0, 5, "b"}, {10, 21, "b"}, {20, 21, "c"}, {100, 21, "d"}, {170, 17, "e"}, {170, 4, "d"}, {260, 21, "f"}} {
		for i := range spot.count {
			rows += fmt.Sprintf("%d degrees from %s number %d,%s\n", spot.degrees, spot.class, i, spot.class)
		}
	}
	sqltest.Write(t, dir, "rows.csv", rows, "question.json",
		`{"type": "choice", "instructions": "Which?", "criteria": {"unused": "U", "f": "F", "e": "E", "d": "D", "c": "C", "b": "B", "a": "A"}}`)
	return Config{
		File: filepath.Join(dir, "rows.csv"), Out: filepath.Join(dir, "out"), Question: filepath.Join(dir, "question.json"),
		Embeddings: embedAngles(t), Neighbours: DefaultNeighbours, Elsewhere: DefaultElsewhere, Others: 2, Concurrency: 4, Timeout: time.Minute,
	}
}

func mustBuild(t *testing.T, c Config) *Summary {
	t.Helper()
	summary, err := Build(t.Context(), c)
	if err != nil {
		t.Fatal(err)
	}
	return summary
}

// readBack reads a workload as bench does.
func readBack(t *testing.T, c Config, name string) []dataset.Example {
	t.Helper()
	file, err := dataset.Read(t.Context(), filepath.Join(c.Out, name), dataset.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return file.Examples
}

// tagged counts the rows with a tag by their angle and class.
func tagged(examples []dataset.Example, tag string) map[string]int {
	counts := map[string]int{}
	for _, e := range examples {
		if slices.Contains(e.Tags, tag) {
			counts[strings.Fields(string(e.State[1:]))[0]+*e.Labels[0]]++
		}
	}
	return counts
}

func TestFiveOfTwentyNeighboursMakeAQuestionHard(t *testing.T) {
	c := newConfig(t)
	summary, marked := mustBuild(t, c), readBack(t, c, markedFile)
	if diff := cmp.Diff(map[string]int{"0a": 16, "0b": 5, "170d": 4}, tagged(marked, record.HardTag)); diff != "" || len(marked) != 126 {
		t.Error(len(marked), diff)
	}
	if summary.Suspects != 25 || summary.Classes != 6 || len(marked[0].QuestionSet.Questions[0].Labels) != 7 || len(tagged(marked, record.JuryTag)) > 0 {
		t.Errorf("got %+v", summary)
	}
}

func TestPairedWorkloads(t *testing.T) {
	c := newConfig(t)
	summary, similar, random := mustBuild(t, c), readBack(t, c, similarFile), readBack(t, c, randomFile)
	if !slices.Equal(summary.Group, []string{"a", "b", "c"}) || len(similar) != 63 || len(random) != 63 {
		t.Fatalf("got %+v", summary)
	}
	drawn, places := map[string]int{}, map[int]int{}
	for i, one := range similar {
		other, near, far := random[i], one.QuestionSet.Questions[0], random[i].QuestionSet.Questions[0]
		place := slices.Index(near.Labels, *one.Labels[0])
		if one.ID != other.ID || string(one.State) != string(other.State) || far.Labels[place] != *other.Labels[0] || *one.Labels[0] != *other.Labels[0] ||
			!slices.Equal(slices.Sorted(slices.Values(near.Labels)), summary.Group) || len(far.Labels) != 3 ||
			strings.Join(far.Descriptions, "") != strings.ToUpper(strings.Join(far.Labels, "")) ||
			one.Tags[0] != record.SimilarTag || other.Tags[0] != record.RandomTag {
			t.Errorf("%+v with %+v is no pair of %+v with %+v", one, near, other, far)
		}
		places[place]++
		for _, label := range far.Labels {
			drawn[label]++
		}
	}
	if len(places) != 3 || len(drawn) != 6 || drawn["unused"] > 0 {
		t.Errorf("the right option stood at %v, and the random ones were %v", places, drawn)
	}

	first := sqltest.Files(t, c.Out)
	if mustBuild(t, c); !cmp.Equal(first, sqltest.Files(t, c.Out)) {
		t.Error("one seed gave two results")
	}
	c.Seed++
	if mustBuild(t, c); first[filepath.Join(c.Out, randomFile)] == sqltest.Files(t, c.Out)[filepath.Join(c.Out, randomFile)] {
		t.Error("two seeds gave one result")
	}
	c.Others, c.Limit = 5, 10
	if summary := mustBuild(t, c); len(sqltest.Files(t, c.Out)) != 2 || summary.Group != nil || len(readBack(t, c, markedFile)) != 10 {
		t.Errorf("with no class left to draw: %+v, and the files %v", summary, sqltest.Files(t, c.Out))
	}
}

func TestMostOfAJuryMustAgree(t *testing.T) {
	c, down := newConfig(t), true
	var chats []*sqltest.Chat
	// b's strays get three votes of four, d's two and an unreadable one, and a's one.
	for _, votes := range []map[string]string{
		{"a": "misleading", "b": "misleading", "d": "misleading"}, {"a": "clear", "b": "Misleading.", "d": "misleading"},
		{"a": "clear", "b": "misleading", "d": "not misleading"}, {"a": "clear", "b": "clear", "d": "clear"},
	} {
		chat := sqltest.NewChat(t, func(r sqltest.Request) sqltest.Reply {
			class := strings.Fields(r.Last())[3]
			if class == "d" && down {
				return sqltest.Reply{Status: 500}
			}
			if want := map[string]string{"a": `{"a":"A"},"wrong options":{"b":"B"}`}[class]; !strings.Contains(strings.ReplaceAll(r.Last(), ": ", ":"), want) {
				t.Errorf("a juror read %s", r.Last())
			}
			return sqltest.Reply{Text: votes[class]}
		})
		chats, c.Jury = append(chats, chat), append(c.Jury, target.Target{Source: chat.URL, Model: "juror"})
	}
	c.Concurrency = 1
	if _, err := Build(t.Context(), c); err == nil || !strings.Contains(err.Error(), "HTTP 500") || len(sqltest.Files(t, c.Out)) != 1 {
		t.Fatalf("got %v, and the files %v", err, sqltest.Files(t, c.Out))
	}
	chats[0].Requests() // orders the next write after the script's reads
	down, c.Concurrency = false, 4
	summary, marked := mustBuild(t, c), readBack(t, c, markedFile)
	for _, tag := range []string{record.HardTag, record.JuryTag} {
		if diff := cmp.Diff(map[string]int{"0b": 5}, tagged(marked, tag)); diff != "" {
			t.Error(tag, diff)
		}
	}
	var text strings.Builder
	if _ = summary.Write(&text, ""); summary.Unreadable != 4 || !strings.Contains(text.String(), "model-labelled") || len(chats[1].Requests()) != 25 {
		t.Errorf("after %d requests to a juror: %s", len(chats[1].Requests()), &text)
	}
}

func TestAModelInProcess(t *testing.T) {
	c := newConfig(t)
	targets, err := target.Defaults{Loading: target.NewLoading()}.Parse([]string{"../../model/bert/testdata/tiny"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	// Equal texts are each other's nearest, whatever the weights. The last is longer than the model reads.
	rows := "text,label\n" + strings.Repeat("the ferry leaves,a\nhow many lanterns,b\n", 3) + strings.Repeat("the ferry leaves in ", 40) + ",c\n"
	sqltest.Write(t, filepath.Dir(c.File), "rows.csv", rows)
	c.Embeddings, c.Neighbours, c.Elsewhere = targets[0], 2, 1
	if summary := mustBuild(t, c); summary.Suspects != 1 || summary.InSmallClasses != 1 || summary.Cut != 1 {
		t.Errorf("got %+v", summary)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	always := func(entry map[string]any) target.Target {
		return embedBy(t, func(texts []string) []any { return slices.Repeat([]any{entry}, len(texts)) })
	}
	for want, change := range map[string]func(*Config){
		"--elsewhere is 21":     func(c *Config) { c.Elsewhere = 21 },
		"too few for 126":       func(c *Config) { c.Neighbours = 126 },
		"--questions":           func(c *Config) { c.Question = "" },
		"give --out a folder":   func(c *Config) { c.Out = c.File },
		"would be replaced":     func(c *Config) { c.Out = t.TempDir(); sqltest.Write(t, c.Out, randomFile, "mine") },
		"/chat/completions":     func(c *Config) { c.Jury = []target.Target{c.Embeddings} },
		"needs a model":         func(c *Config) { c.Embeddings.Model = "" },
		"ends in /embeddings":   func(c *Config) { c.Embeddings.Source += "/x" },
		"0 vectors for 1":       func(c *Config) { c.Embeddings = embedBy(t, func([]string) []any { return nil }) },
		"indexes do not match":  func(c *Config) { c.Embeddings = always(map[string]any{"index": 0, "embedding": []int{1}}) },
		"all zeros":             func(c *Config) { c.Embeddings = always(map[string]any{"embedding": []int{0}}) },
		"not a list of numbers": func(c *Config) { c.Embeddings = always(map[string]any{"embedding": "AAAA"}) },
		"differ in width": func(c *Config) {
			c.Embeddings = embedBy(t, func(texts []string) []any {
				return slices.Repeat([]any{map[string]any{"embedding": slices.Repeat([]int{1}, len(texts))}}, len(texts))
			})
		},
		"not a file of votes": func(c *Config) {
			c.Out, c.Jury = t.TempDir(), []target.Target{{Source: sqltest.NewChat(t, nil).URL, Model: "m"}}
			sqltest.Write(t, c.Out, votesFile, "mine")
		},
		"never replied": func(c *Config) {
			c.Jury = []target.Target{{Source: sqltest.NewChat(t, func(sqltest.Request) sqltest.Reply { return sqltest.Reply{} }).URL, Model: "m"}}
		},
	} {
		c := newConfig(t)
		change(&c)
		_, err := Build(t.Context(), c)
		if _, written := os.Stat(filepath.Join(c.Out, markedFile)); err == nil || !strings.Contains(err.Error(), want) || written == nil {
			t.Errorf("got %v, want %q and no workload", err, want)
		}
	}
}

func randomVectors(random *rand.Rand, n, width int) (vectors [][]float32) {
	for range n {
		vector := make([]float32, width)
		for i := range vector {
			vector[i] = float32(random.IntN(9) - 4)
		}
		vectors = append(vectors, vector)
	}
	return vectors
}

// Whole numbers make the products exact, and ties common.
func TestNearestAgreesWithSortingAll(t *testing.T) {
	vectors := randomVectors(rand.New(rand.NewPCG(1, 2)), 2*blockRows+3, 5)
	found, _ := nearest(t.Context(), vectors, 20)
	for i, one := range vectors {
		var order []int
		products := make([]int, len(vectors))
		for j, other := range vectors {
			for k := range one {
				products[j] += int(one[k] * other[k])
			}
			if j != i {
				order = append(order, j)
			}
		}
		if slices.SortStableFunc(order, func(a, b int) int { return products[b] - products[a] }); !slices.Equal(found[i], order[:20]) {
			t.Fatalf("%d: got %v, want %v", i, found[i], order[:20])
		}
	}
}

func TestTheSearchFindsTheTightestOfAllGroups(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 20 {
		l := newSimilarity(randomVectors(random, 14, 6), random.Perm(14), 14)
		want := slices.MaxFunc(combin.Combinations(14, 5), func(a, b []int) int { return int(math.Copysign(1, l.mean(a)-l.mean(b))) })
		if got := l.tightest(5); !slices.Equal(got, want) {
			t.Errorf("got %v at %f, want %v at %f", got, l.mean(got), want, l.mean(want))
		}
	}
}
