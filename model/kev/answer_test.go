package kev_test

import (
	"context"
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"gavel/internal/testutil"
	"gavel/model"
	"gavel/model/device"
	"gavel/model/device/testdevice"
	"gavel/model/family"
	_ "gavel/model/kev"
	"gavel/model/nn"
	"gavel/model/tiny"
	"gavel/weights"
)

func TestOrdersShareOneStateAndKeepToMaxTokens(t *testing.T) {
	checkpoint, err := family.Named("kev").Inspect(t.Context(), weights.Folder(tiny.Dir("kev-qwen3")), family.Options{})
	testutil.Check(err)
	m, err := checkpoint.Load(t.Context(), nn.Target{Device: testdevice.Default(t), Precision: device.FP32, CompileOnDemand: true})
	testutil.Check(err)
	defer m.Close()
	request, err := model.ParseRequest([]byte(`{"state": "I was charged twice.", "orders": 3, "questions": {
		"team": {"type": "choice", "instructions": "Who handles this?", "criteria": ["billing", "shipping and returns", "sales"]},
		"late": {"type": "noul", "instructions": "Is it late?"}}}`))
	testutil.Check(err)

	calls, tokens := 0, 0
	counting := func(ctx context.Context, rows []model.Row) ([]model.Output, error) {
		calls, tokens = calls+1, tokens+len(rows[0].Prefix)
		for _, row := range rows {
			tokens += len(row.Tokens)
		}
		return m.Run(ctx, rows)
	}
	got, err := m.Answer(t.Context(), request, counting)
	testutil.Check(err)
	if calls != 1 || got.Usage.Rows != 4 || got.Usage.InputTokens != tokens || got.Answers[0].Orders != 3 || got.Answers[1].Orders != 1 {
		t.Errorf("%d calls of %d tokens gave %+v", calls, tokens, got)
	}

	request.MaxTokens = tokens - 1
	_, err = m.Answer(t.Context(), request, counting)
	if refusal, ok := errors.AsType[*model.TooLongError](err); !ok || refusal.Tokens != tokens || calls != 1 {
		t.Errorf("a limit of %d gave %v", request.MaxTokens, err)
	}
	request.MaxTokens = tokens
	_, err = model.Decide(t.Context(), m, request)
	testutil.Check(err)

	request.Orders = 0
	team, late := make([]float64, 3), make([]float64, 2)
	for _, order := range [][]int{{0, 1, 2}, {1, 2, 0}, {2, 0, 1}} {
		request.Questions[0].OptionOrder = order
		one, err := model.Decide(t.Context(), m, request)
		testutil.Check(err)
		for i, p := range one.Answers[0].Probabilities {
			team[i] += p / 3
		}
		copy(late, one.Answers[1].Probabilities)
	}
	if diff := cmp.Diff([][]float64{team, late}, [][]float64{got.Answers[0].Probabilities, got.Answers[1].Probabilities},
		cmpopts.EquateApprox(0, 1e-5)); diff != "" {
		t.Error(diff)
	}
}
