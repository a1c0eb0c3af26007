package record

import (
	"slices"

	"gavel/target/endpoint"
)

// AgentLimits bound an agent's work on one question.
type AgentLimits struct {
	Turns int `json:"turns"`
	// Tokens counts input and output over all turns.
	Tokens int `json:"tokens"`
	// ResultChars is the most that a tool returns.
	ResultChars int     `json:"result_chars"`
	SQLSeconds  float64 `json:"sql_seconds"`
}

// Episode is an agent's work on one question. Its attempt has the final choice, and the sums of its turns.
type Episode struct {
	Turns int    `json:"turns"`
	Calls []Call `json:"calls,omitempty"`
	// SQL is the final query, and Verdict is empty if the question has no gold one.
	SQL     string  `json:"sql,omitempty"`
	Verdict Verdict `json:"sql_verdict,omitempty"`
	// CachedTokens are those of the input that the provider's prompt cache held.
	CachedTokens float64 `json:"cached_tokens,omitempty"`
	// Limit is "turns" or "tokens" if the agent was told to stop there.
	Limit string `json:"limit,omitempty"`
	// Router is the reply of the model that chose the Offered databases.
	Router  *endpoint.Reply `json:"router,omitempty"`
	Offered []string        `json:"offered,omitempty"`
}

// Call is one use of a tool.
type Call struct {
	// Turn counts from 1.
	Turn int `json:"turn"`
	// Tool and Database are empty where the model named none that it was given.
	Tool     string `json:"tool,omitempty"`
	Database string `json:"database,omitempty"`
	AsText   bool   `json:"as_text,omitempty"`
	Failed   bool   `json:"failed,omitempty"`
	Cut      bool   `json:"cut,omitempty"`
}

// Verdict is how a final query did against the gold one.
type Verdict string

// The verdicts.
const (
	SQLRight   Verdict = "right"
	SQLWrong   Verdict = "wrong"
	SQLFailed  Verdict = "failed"
	SQLMissing Verdict = "missing"
	GoldFailed Verdict = "gold_failed"
)

// Visits returns the databases of each turn that touched any.
func (e *Episode) Visits() (turns [][]string) {
	turn := 0
	for _, call := range e.Calls {
		if call.Database == "" {
			continue
		}
		if call.Turn != turn || turns == nil {
			turn = call.Turn
			turns = append(turns, nil)
		}
		last := &turns[len(turns)-1]
		if !slices.Contains(*last, call.Database) {
			*last = append(*last, call.Database)
		}
	}
	return turns
}
