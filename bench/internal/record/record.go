// Package record is the result file: JSON lines, each a header or an attempt.
// Every start or resumption of a run writes a header.
package record

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"gavel/target/cost"
	"gavel/target/endpoint"
)

// The name of the format, and the version that is written. Version 2 added several questions to a row, 3 agents,
// and 4 the rows' own ids, logs, and a server's fallback, which an older reader would leave out of the cost.
const (
	Format  = "gavel-bench"
	Version = 4
)

// Header says what was measured, how, and on what.
type Header struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	// Run is the same in all headers of one run.
	Run       string     `json:"run"`
	Started   time.Time  `json:"started"`
	Gavel     string     `json:"gavel"`
	Go        string     `json:"go"`
	Hardware  Hardware   `json:"hardware"`
	Settings  Settings   `json:"settings"`
	Workloads []Workload `json:"workloads"`
	Targets   []Target   `json:"targets"`
	// Router chooses the databases for the targets that are Routed.
	Router *Target `json:"router,omitempty"`
}

// Servers returns the targets, and then any router.
func (h Header) Servers() (servers []*Target) {
	for i := range h.Targets {
		servers = append(servers, &h.Targets[i])
	}
	if h.Router != nil {
		servers = append(servers, h.Router)
	}
	return servers
}

// Hardware is the machine that sent the requests.
type Hardware struct {
	CPU    string `json:"cpu"`
	Cores  int    `json:"cores"`
	Memory int64  `json:"memory_bytes"`
	System string `json:"system"`
}

// Settings is the method.
type Settings struct {
	Seed           uint64  `json:"seed"`
	Repeat         int     `json:"repeat"`
	Loads          []Load  `json:"loads"`
	TimeoutSeconds float64 `json:"timeout_seconds"`
	// Drift says that the targets run the same weights, one target after another,
	// and that the first is the reference for the others' probabilities.
	Drift bool        `json:"drift,omitempty"`
	Agent AgentLimits `json:"agent,omitzero"`
	// Shortlist is the number of databases that a router passes on.
	Shortlist int `json:"shortlist,omitempty"`
	// Calibrations are the names and digests of the files that were applied to the local models.
	Calibrations []string `json:"calibrations,omitempty"`
}

// MaxRepeat is the most passes at one load.
const MaxRepeat = 1000

// Load is a number of requests in flight, or else of arrivals a second.
type Load struct {
	Concurrency int     `json:"concurrency,omitempty"`
	Rate        float64 `json:"rate,omitempty"`
}

// Serial is the default load.
var Serial = Load{Concurrency: 1}

func (l Load) String() string {
	if l.Rate > 0 {
		return fmt.Sprintf("%g/s", l.Rate)
	}
	return fmt.Sprintf("%d in flight", l.Concurrency)
}

// Workload identifies a set of questions.
type Workload struct {
	Name   string `json:"name"`
	Credit string `json:"credit,omitempty"`
	// Digest is equal only for the same payloads and labels in the same order.
	Digest string `json:"digest"`
	Items  int    `json:"items"`
	// Options are the labels of the one question that is scored. They are nil where
	// every item asks a question of its own, and under ByQuestion.
	Options []string `json:"options"`
	// Questions are there if a file's rows are all asked the same few, and
	// OwnQuestions if the rows carry theirs.
	Questions    []Question `json:"questions,omitempty"`
	OwnQuestions bool       `json:"own_questions,omitempty"`
	// Hard and Pair are there if the rows' tags say so.
	Hard *Hard `json:"hard,omitempty"`
	Pair *Pair `json:"pair,omitempty"`
	// Databases are the real names behind the Options of an agent's workload.
	Databases []string `json:"databases,omitempty"`
	// Log is there if the items are logged calls, whose answers are the labels.
	Log *CallLog `json:"log,omitempty"`
}

// CallLog sums up a whole log, however few of its calls a run replays.
type CallLog struct {
	// Calls counts those that were answered. Failed calls are left out, and so are the Unread lines.
	Calls  int `json:"calls"`
	Failed int `json:"failed_calls"`
	Unread int `json:"unread_lines"`
	// Models are the names that the replies gave.
	Models []string `json:"models"`
	// Usage is the sum over the calls that gave theirs, which Metered counts.
	Usage   Usage `json:"usage"`
	Metered int   `json:"calls_with_usage"`
}

// IsAgent reports whether every attempt is an episode.
func (w Workload) IsAgent() bool { return len(w.Databases) > 0 }

// ByQuestion reports whether every question of a request is scored, and not only the first.
func (w Workload) ByQuestion() bool { return w.OwnQuestions || len(w.Questions) > 0 }

// Target is a server under test.
type Target struct {
	Name string `json:"name"`
	// Source is a URL without its query, or the model that the run served.
	Source string `json:"source"`
	// Flags are the ones with which that model was loaded.
	Flags    map[string]string `json:"flags,omitempty"`
	Model    string            `json:"model"`
	Extra    json.RawMessage   `json:"extra,omitempty"`
	Hardware string            `json:"hardware,omitempty"`
	Price    cost.Price        `json:"price,omitzero"`
	// Server is what the server said of itself: revision, device and the like.
	Server map[string]string `json:"server,omitempty"`
	// Gavel is the version that measured the target, in a drift run.
	Gavel string `json:"gavel,omitempty"`
	// Routed names the target that this one is, but for working behind the router.
	Routed string `json:"routed,omitempty"`
}

// IsURL is false for a model that the run served.
func (t Target) IsURL() bool { return strings.Contains(t.Source, "://") }

// Key names one attempt of a run.
type Key struct {
	Workload string `json:"workload"`
	Target   string `json:"target"`
	Load     Load   `json:"load,omitzero"`
	Repeat   int    `json:"repeat"`
	// Item is the row's number in a table, so that runs pair whether or not they read its ids.
	Item string `json:"row"`
}

// Attempt is one request, or all of an agent's on one question.
type Attempt struct {
	Key
	// ID is what the user calls the item. Before version 4 it stood for Key.Item too.
	ID string `json:"item"`
	// Warmup attempts count for what a run has spent, and for no figure. An
	// episode that a stop cut short is kept as one.
	Warmup bool `json:"warmup,omitempty"`
	// Digest is equal only for the same state and questions. Older files have none.
	Digest string `json:"digest,omitempty"`
	// StartMS is when the request was due, counted from the last header.
	StartMS float64 `json:"start_ms"`
	// ClientMS runs from then to the reply's last byte.
	ClientMS float64 `json:"client_ms"`
	// Expected is nil when the workload has no labels.
	Expected *string `json:"expected,omitempty"`
	// Options replace the workload's, for an item with a question of its own.
	Options []string `json:"options,omitempty"`
	// Truths, one for each question, stand for Expected if the workload is ByQuestion.
	// Questions are there if it has OwnQuestions.
	Truths    []Truth    `json:"truths,omitempty"`
	Questions []Question `json:"questions,omitempty"`
	Hard      bool       `json:"hard,omitempty"`
	// Logged is the usage of the logged call that the attempt replays.
	Logged Usage `json:"logged_usage,omitzero"`
	endpoint.Reply
	Episode *Episode `json:"episode,omitempty"`
	// Retries counts the failures that this attempt replaces, in its own sitting and in earlier ones.
	Retries int `json:"retries,omitempty"`
	// Resident is the server's memory after the reply.
	Resident int64 `json:"resident_bytes,omitempty"`
	// Sitting counts the run's headers before the one above this attempt.
	Sitting int `json:"-"`
	// Decisions are the questions that are scored. Reading a file fills them in.
	Decisions []Decision `json:"-"`
}

// Run is the latest header of a run, and all of its attempts.
type Run struct {
	Header
	Attempts []Attempt
	// Replaced are the failures that a later sitting asked again.
	Replaced []Attempt
	sittings int
	latest   map[Key]Attempt
}
