package main

import (
	"path/filepath"
	"strings"
	"testing"

	"gavel/model/tiny"
)

func trainArgs(t *testing.T, more ...string) []string {
	return append([]string{
		"train", "--questions", "../../docs/tickets/questions.json", "--text-column", "subject,body",
		"--encoder", filepath.Join(tiny.Dir("head-bert"), "encoder"), "--out", filepath.Join(t.TempDir(), "head"),
	}, more...)
}

func TestTrainRefusesATeachersFlagsWithoutOne(t *testing.T) {
	const tickets = "../../docs/tickets/tickets.csv"
	runGavel(t, "", trainArgs(t, tickets, "--device", "cuda")...).expectFailure(t, "--device", "--teacher")
	runGavel(t, "", trainArgs(t, tickets, "--hourly", "1")...).expectFailure(t, "--hourly", "--teacher")
	t.Setenv("GAVEL_DEVICE", "cuda")
	if got := runGavel(t, "", trainArgs(t, tickets, "--threads", "1")...); got.status != 0 {
		t.Errorf("with a variable that is meant for serve: %+v", got)
	}
}

func TestALocalModelTeachesRowsFromStandardInput(t *testing.T) {
	rows := "subject,body\n"
	for _, body := range []string{
		"My card is refused.", "The package is held at customs.", "Every search gives an internal server error.",
		"I forgot my password and cannot log in to my account.", "I want my money back, a full refund.",
	} {
		rows += `,"` + body + "\"\n"
	}
	got := runGavel(t, rows, trainArgs(t, "-", "--teacher", tiny.Dir("head-bert"), "--hourly", "0.1")...)
	if got.status != 0 || !strings.Contains(got.stdout, "Agreement") || !strings.Contains(got.stderr, "bill: $") {
		t.Errorf("got %+v", got)
	}
}
