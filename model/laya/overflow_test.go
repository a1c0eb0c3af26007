package laya

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"gavel/internal/testutil"
	"gavel/model"
)

const (
	fit       = model.OverflowFit
	inWindows = model.OverflowWindows
	truncate  = model.OverflowTruncate
	refuse    = model.OverflowError
)

func TestUsageSaysWhatEachPolicyDid(t *testing.T) {
	q := []string{"q"}
	// small has a head of 20 tokens, which leaves 488 for the state.
	small, wide := question(model.Choice, 10, 3, 3), question(model.Choice, 10, alike(10, 29)...)
	longOption := question(model.Choice, 10, 49, 3)
	for name, c := range map[string]struct {
		request  *model.Request
		overflow model.Overflow
		want     model.Usage
	}{
		"a full row":                   {request(488, small), refuse, model.Usage{Rows: 1, InputTokens: 512}},
		"no state":                     {request(0, small), fit, model.Usage{Rows: 1, InputTokens: 24}},
		"an option of 48":              {request(5, question(model.Choice, 10, 48, 3)), refuse, model.Usage{Rows: 1, InputTokens: 74}},
		"an option of 49":              {request(5, longOption), fit, model.Usage{Rows: 1, InputTokens: 75, Widened: q}},
		"an option of 49, cut":         {request(5, longOption), truncate, model.Usage{Rows: 1, InputTokens: 74, Truncated: q}},
		"one token over":               {request(489, small), "", model.Usage{Rows: 1, InputTokens: 513, Widened: q}},
		"every position":               {request(8168, small), "", model.Usage{Rows: 1, InputTokens: 8192, Widened: q}},
		"a long state and a wide head": {request(400, wide), fit, model.Usage{Rows: 1, InputTokens: 716, Widened: q}},
		"a long state and 65 options": {request(600, question(model.Choice, 10, alike(65, 3)...)), fit,
			model.Usage{Rows: 6, InputTokens: 6*616 + 70*4, Widened: q, Narrowed: q}},
		"long instructions":          {request(5, question(model.Choice, 600, 3, 3)), fit, model.Usage{Rows: 1, InputTokens: 619, Widened: q}},
		"one token over, in windows": {request(489, small), inWindows, model.Usage{Rows: 2, InputTokens: 1024, Windowed: q}},
		"a row and a half":           {request(732, small), inWindows, model.Usage{Rows: 2, InputTokens: 1024, Windowed: q}},
		"a row and a half, +1":       {request(733, small), inWindows, model.Usage{Rows: 3, InputTokens: 1536, Windowed: q}},
		"a long state, cut": {request(600, small), truncate,
			model.Usage{Rows: 1, InputTokens: 512, StateTokensDropped: 112, Truncated: q}},
		"widened to the row":     {request(196, wide), fit, model.Usage{Rows: 1, InputTokens: 512, Widened: q}},
		"a wide head, cut":       {request(196, wide), truncate, model.Usage{Rows: 1, InputTokens: 12 + 170 + 200, Truncated: q}},
		"one token past widened": {request(197, wide), fit, model.Usage{Rows: 3, InputTokens: 2*363 + 273, Narrowed: q}},
		"windows and rounds": {request(400, wide), inWindows,
			model.Usage{Rows: 6, InputTokens: 2 * (2*512 + 422), Windowed: q, Narrowed: q}},
		"64 options": {request(4, question(model.Choice, 10, alike(64, 3)...)), fit,
			model.Usage{Rows: 1, InputTokens: 276, Widened: q}},
		"65 options": {request(4, question(model.Choice, 10, alike(65, 3)...)), fit,
			model.Usage{Rows: 6, InputTokens: 6*20 + 70*4, Narrowed: q}},
		"65 options in budget": {request(4, question(model.Choice, 10, alike(65, 1)...)), fit, model.Usage{Rows: 1, InputTokens: 150}},
		"the state gives way": {request(100, question(model.Noul, 10, 214, 214)), inWindows,
			model.Usage{Rows: 3, InputTokens: 1536, Widened: q, Windowed: q}},
	} {
		t.Run(name, func(t *testing.T) {
			c.request.Overflow, c.want.StateTokens = c.overflow, len(strings.Fields(c.request.State.Text))
			if diff := cmp.Diff(c.want, testutil.Must(new(judge).answer(c.request)).Usage); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestRefusalsGiveTheCountTheLimitAndTheWayOut(t *testing.T) {
	for _, c := range []struct {
		request       *model.Request
		overflow      model.Overflow
		tokens, limit int
		what, remedy  string
	}{
		{request(489, question(model.Choice, 10, 3, 3)), refuse, 513, 512, `question "q" with the state`, `"fit"`},
		{request(8169, question(model.Choice, 10, 3, 3)), "", 8193, 8192, `question "q" with the state`, `"windows"`},
		{request(5, question(model.Choice, 10, 3, 49)), refuse, 49, 48, `option "1001000 `, `"fit"`},
		{request(5, question(model.Choice, 183, 3, 3)), refuse, 193, 192, "instructions and options", "head_max_len"},
		{request(5, question(model.Choice, 600, 3, 3)), inWindows, 619, 512, `the instructions of question "q"`, "max_len"},
		{request(5, question(model.Choice, 10, 3, 600, 4)), inWindows, 627, 512, `option "1001000 `, "max_len"},
		{request(100, question(model.Noul, 10, 215, 214)), inWindows, 513, 512, `option "0"`, `"truncate"`},
		{request(5, question(model.Choice, 10, alike(200, 5)...)), truncate, 807, 512, "even when cut", `"fit"`},
	} {
		c.request.Overflow = c.overflow
		j := new(judge)
		_, err := j.answer(c.request)
		got, ok := errors.AsType[*model.TooLongError](err)
		if !ok || j.calls > 0 || got.Tokens != c.tokens || got.Limit != c.limit ||
			!strings.Contains(got.What, c.what) || !strings.Contains(got.Remedy, c.remedy) || len(err.Error()) > 300 {
			t.Errorf("got %v after %d runs, want %s: %d of %d", err, j.calls, c.what, c.tokens, c.limit)
		}
	}
}

func TestARequestsBudgetsReplaceTheCheckpoints(t *testing.T) {
	r := request(1000, question(model.Choice, 300, 3, 3))
	r.Overflow, r.MaxLen, r.HeadMaxLen = refuse, 1314, 310
	if usage := testutil.Must(new(judge).answer(r)).Usage; usage.Rows != 1 || usage.InputTokens != 1314 {
		t.Errorf("got %+v", usage)
	}
	for _, budget := range []*int{&r.MaxLen, &r.HeadMaxLen} {
		*budget--
		_, err := new(judge).answer(r)
		if got, ok := errors.AsType[*model.TooLongError](err); !ok || got.Limit != *budget {
			t.Errorf("a budget of %d gave %v", *budget, err)
		}
		*budget++
	}

	m := fakeLaya()
	m.positions = 1024
	if _, err := m.Answer(t.Context(), r, nil); err == nil || err.Error() != "max_len: this encoder has 1024 positions" {
		t.Errorf("got %v", err)
	}
}

func TestTruncateKeepsTheEndOfAnArray(t *testing.T) {
	r, j := request(0, question(model.Choice, 10, 3, 3)), new(judge)
	r.Overflow, r.State = truncate, model.Value{Kind: model.Array, Items: []model.Value{model.Text(spell(firstState, 600) + " ")}}
	testutil.Must(j.answer(r))
	// The array's closing bracket is the last of the 488 tokens.
	if want := span(firstState+600-487, 487); !slices.Equal(j.rows[0].state, want) {
		t.Errorf("got %v", j.rows[0].state)
	}
}

func TestTooMuchWorkIsRefusedBeforeAnyRowIsBuilt(t *testing.T) {
	r := request(200_000)
	for _, id := range strings.Split("a b c d e f g h", " ") {
		q := question(model.Choice, 10, alike(255, 20)...)
		q.ID = id
		r.Questions = append(r.Questions, q)
	}
	r.Orders, r.MaxTokens, r.Overflow = 16, 1<<20, inWindows
	_, err := fakeLaya().Answer(t.Context(), r, nil)
	// Each question comes to over 250 million tokens, so planning ends after the first.
	if got, ok := errors.AsType[*model.TooLongError](err); !ok || !got.AtLeast || got.Tokens < 2.5e8 || got.Tokens >= 5e8 || got.Limit != 1<<20 {
		t.Errorf("got %v", err)
	}
}

func TestARunnersFailureEndsTheRounds(t *testing.T) {
	j, stop := new(judge), errors.New("stop")
	_, err := fakeLaya().Answer(t.Context(), request(4, question(model.Choice, 1, alike(255, 9)...)),
		func(ctx context.Context, rows []model.Row) ([]model.Output, error) {
			if j.calls == 1 {
				return nil, stop
			}
			return j.run(ctx, rows)
		})
	if !errors.Is(err, stop) {
		t.Errorf("got %v", err)
	}
}

func TestALongStateGetsTheAnswerOfOneReadingByDefault(t *testing.T) {
	for _, kind := range []model.Type{model.Noul, model.Choice, model.Score} {
		r := request(667, question(kind, 10, 3, 3))
		got := testutil.Must((&judge{logit: erratic}).answer(r)).Answers
		r.MaxLen, r.Overflow = 1024, refuse
		if diff := cmp.Diff(testutil.Must((&judge{logit: erratic}).answer(r)).Answers, got); diff != "" {
			t.Error(diff)
		}
	}
}
