package bench

import (
	"net/http"
	"testing"

	"gavel/bench/internal/sqltest"
)

func TestAnAgentIsSentTheTokenLimitThatItsModelTakes(t *testing.T) {
	reasoning := func(r sqltest.Request) sqltest.Reply {
		if r.MaxTokens > 0 {
			return sqltest.Reply{Status: http.StatusBadRequest, Text: `{"error": {"param": "max_tokens", "code": "unsupported_parameter",
				"message": "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."}}`}
		}
		return sqltest.Answer("db_01", goldSQL)
	}
	plain := func(sqltest.Request) sqltest.Reply { return sqltest.Answer("db_01", goldSQL) }
	for _, c := range []struct {
		script func(sqltest.Request) sqltest.Reply
		extra  string
		// want is the number of requests, and the last one's two limits.
		want []int
	}{
		{plain, "", []int{9, 4096, 0}},
		{plain, `{"max_tokens": 7}`, []int{9, 7, 0}},
		{plain, `{"max_completion_tokens": 7}`, []int{9, 0, 7}},
		{reasoning, "", []int{10, 0, 4096}},
		{reasoning, `{"max_tokens": 7}`, []int{10, 0, 7}},
		{reasoning, `{"max_tokens": null}`, []int{9, 0, 0}},
		{reasoning, `{"max_completion_tokens": 7}`, []int{9, 0, 7}},
		{reasoning, `{"max_tokens": null, "max_completion_tokens": 7}`, []int{9, 0, 7}},
		{reasoning, `{"max_tokens": 5, "max_completion_tokens": 7}`, []int{9, 0, 7}},
	} {
		config, chat := agentConfig(t, c.script)
		config.Targets[0].Extra = c.extra
		if err := Run(t.Context(), config); err != nil {
			t.Errorf("%s: %v", c.extra, err)
			continue
		}
		requests := chat.Requests()
		last := requests[len(requests)-1]
		checkEqual(t, c.want, []int{len(requests), last.MaxTokens, last.MaxCompletionTokens})
	}
}
