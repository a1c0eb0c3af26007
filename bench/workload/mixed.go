package workload

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"gavel/model"
	"gavel/model/tree"
)

// Mixed is the workload on which drift is measured. Rounding moves only the
// answers of which a model is unsure, so many of its questions have no right
// answer, or options that are close.
const Mixed = "mixed"

const (
	mixedSize      = 1000
	intentPrompt   = "What does the user want?"
	databasePrompt = "Which database answers this?"
)

// kinds lists the makers of questions, with the number that each makes in every 50.
var kinds = []struct {
	name  string
	share int
	make  func(*mixer) Item
}{
	{"intent", 4, func(m *mixer) Item { return m.intent(m.anyOther, 2, true) }},
	{"near-intent", 5, func(m *mixer) Item { return m.intent(m.similar, 2, true) }},
	{"missing-intent", 7, func(m *mixer) Item { return m.intent(m.anyOther, 2, false) }},
	{"many-intents", 2, func(m *mixer) Item { return m.intent(m.similar, 11, true) }},
	{"many-missing", 2, func(m *mixer) Item { return m.intent(m.anyOther, 11, false) }},
	{"topic", 6, (*mixer).topic},
	{"opinion", 4, (*mixer).opinion},
	{"rating", 8, (*mixer).rating},
	{"database-name", 4, func(m *mixer) Item { return m.databaseName(3 + m.below(8)) }},
	{"every-database", 1, func(m *mixer) Item { return m.databaseName(len(m.names)) }},
	{"database", 3, func(m *mixer) Item { return m.database(true) }},
	{"missing-database", 3, func(m *mixer) Item { return m.database(false) }},
	{"route", 1, (*mixer).route},
}

var opinions = []string{
	"Is the user in a hurry?", "Is this about money?", "Is this a question?", "Does this need a person to reply?",
	"Is the user annoyed?", "Does the user want something changed?", "Is the user polite?", "Is this about work?",
}

var ratings = []struct {
	instructions string
	levels       []string
}{
	{"How urgent is this?", []string{"can wait", "this week", "today", "at once"}},
	{"How polite is this?", []string{"rude", "neutral", "polite"}},
	{"How hard is this to answer?", []string{"trivial", "easy", "moderate", "hard", "very hard"}},
	{"How specific is this request?", []string{"vague", "general", "precise"}},
	{"How private is this information?", []string{"public", "internal", "personal", "secret"}},
}

// mixer deals from two piles, in which labels are real names.
type mixer struct {
	random          *rand.PCG
	messages, asked []Item
	intents         []string
	databases       map[string]database
	names           []string
}

// openMixed spaces each kind evenly, so that the start of the list is a fair sample.
func openMixed(seed uint64) *Workload {
	m := newMixer(seed)
	w := newBuiltin(Mixed, cellRequest("short"))
	w.Varied = true
	owed, asked := make([]int, len(kinds)), map[string]bool{}
	for n := range mixedSize {
		total := 0
		for i, kind := range kinds {
			owed[i] += kind.share
			total += kind.share
		}
		next := slices.Index(owed, slices.Max(owed))
		owed[next] -= total
		item := kinds[next].make(m)
		for asked[item.request()] {
			item = kinds[next].make(m)
		}
		asked[item.request()] = true
		item.ID = strconv.Itoa(n+1) + "-" + kinds[next].name
		w.pool = append(w.pool, item)
	}
	return w
}

func (item Item) request() string {
	return string(item.State) + string(tree.JSON(item.QuestionSet.Request))
}

func newMixer(seed uint64) *mixer {
	m := &mixer{
		random: rand.NewPCG(seed, 0), databases: map[string]database{},
		asked: texts(Routing, nil), messages: texts("messages", nil),
	}
	for _, d := range readDatabases() {
		m.databases[d.Name] = d
		m.names = append(m.names, d.Name)
	}
	for _, item := range m.messages {
		m.intents = append(m.intents, *item.Label())
	}
	m.intents = slices.Compact(slices.Sorted(slices.Values(m.intents)))
	shuffle(m.asked, seed)
	shuffle(m.messages, seed)
	return m
}

// below uses the generator's raw output, which is the same in every version of Go.
func (m *mixer) below(n int) int { return int(m.random.Uint64() % uint64(n)) }

// deal puts the top text back at the bottom, as there are fewer texts than questions.
func deal(pile *[]Item) Item {
	item := (*pile)[0]
	*pile = append((*pile)[1:], item)
	return item
}

// others returns the pool without right, in a random order.
func (m *mixer) others(pool []string, right string) (mixed []string) {
	for _, name := range pool {
		if name != right {
			mixed = slices.Insert(mixed, m.below(len(mixed)+1), name)
		}
	}
	return mixed
}

func (m *mixer) anyOther(intent string) []string { return m.others(m.intents, intent) }

// similar puts first the intents that share a word with the given one.
func (m *mixer) similar(intent string) []string {
	inIntent := func(word string) bool { return slices.Contains(strings.Fields(intent), word) }
	var near, far []string
	for _, other := range m.anyOther(intent) {
		if slices.ContainsFunc(strings.Fields(other), inIntent) {
			near = append(near, other)
		} else {
			far = append(far, other)
		}
	}
	return append(near, far...)
}

// options returns count options from the start of wrong. The item's label is one
// of them if it is offered, and is dropped from the item if not.
func (m *mixer) options(item *Item, wrong []string, count int, offered bool) []string {
	if offered {
		return slices.Insert(wrong[:count-1], m.below(count), *item.Label())
	}
	item.Labels = nil
	return wrong[:count]
}

func (m *mixer) intent(wrong func(string) []string, fewest int, offered bool) Item {
	item := deal(&m.messages)
	options := m.options(&item, wrong(*item.Label()), fewest+m.below(7), offered)
	return choice(item, intentPrompt, options, nil)
}

func (m *mixer) topic() Item {
	item := deal(&m.messages)
	about := *item.Label()
	holds := m.below(2) == 0
	if !holds {
		about = m.similar(about)[0]
	}
	item.Labels = []*string{new(strconv.FormatBool(holds))}
	return ask(item, "noul", "Is this about "+about+"?", model.Value{})
}

func (m *mixer) opinion() Item {
	return ask(Item{State: deal(&m.messages).State}, "noul", opinions[m.below(len(opinions))], model.Value{})
}

func (m *mixer) rating() Item {
	pile := []*[]Item{&m.messages, &m.asked}[m.below(2)]
	rating := ratings[m.below(len(ratings))]
	return ask(Item{State: deal(pile).State}, "score", rating.instructions, tree.From(rating.levels))
}

func (m *mixer) databaseName(count int) Item {
	item := deal(&m.asked)
	options := m.options(&item, m.others(m.names, *item.Label()), count, true)
	return choice(item, databasePrompt, options, nil)
}

func (m *mixer) database(offered bool) Item {
	item := deal(&m.asked)
	var aliases, descriptions []string
	for i, name := range m.options(&item, m.others(m.names, *item.Label()), 2+m.below(2), offered) {
		aliases = append(aliases, fmt.Sprintf("db_%02d", i+1))
		descriptions = append(descriptions, m.databases[name].Description)
		if offered && name == *item.Label() {
			item.Labels = []*string{&aliases[i]}
		}
	}
	return choice(item, databasePrompt, aliases, descriptions)
}

func (m *mixer) route() Item {
	item := deal(&m.asked)
	item.Labels = []*string{new(m.databases[*item.Label()].Alias)}
	item.QuestionSet = questionSet(tree.Without(cellRequest("route"), "state"))
	return item
}

func choice(item Item, instructions string, labels, descriptions []string) Item {
	var criteria, description model.Value
	for i, label := range labels {
		if descriptions != nil {
			description = model.Text(descriptions[i])
		}
		criteria = tree.With(criteria, label, description)
	}
	return ask(item, "choice", instructions, criteria)
}

func ask(item Item, kind, instructions string, criteria model.Value) Item {
	question := tree.Of("type", kind, "instructions", instructions)
	if criteria.Kind != model.Null {
		question = tree.With(question, "criteria", criteria)
	}
	item.QuestionSet = questionSet(tree.Of("questions", tree.Of("answer", question)))
	return item
}
