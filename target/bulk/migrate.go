package bulk

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"gavel/internal/osfile"
	"gavel/target/endpoint"
)

// A journal of version 1 has a slot of one size for each row: a slotUsage, a slotAnswer for each
// question, and a digest of those and of the request. NaN stands for what the target did not say.
type (
	slotUsage struct {
		InputTokens, OutputTokens, Charge float64
		Elapsed                           time.Duration
		Marks                             uint8
	}
	slotAnswer struct {
		Option                 uint16
		Probability, Threshold float64
	}
)

const slotDigestBytes = 12

const (
	markCut = 1 << iota
	markFellBack
	markFallbackFailed
)

// migrate replaces a journal of version 1 with one of today's.
func (a *asker) migrate(ctx context.Context, settings map[string]string) error {
	old := a.journal
	next, err := openJournal(old.path + ".new")
	if err != nil {
		return err
	}
	if err := a.copySlots(ctx, next, settings); err != nil {
		next.close(true)
		return err
	}
	next.path = old.path
	a.journal = next
	return old.file.Close()
}

func (a *asker) copySlots(ctx context.Context, next *journal, settings map[string]string) error {
	if err := next.begin(settings); err != nil {
		return err
	}
	// Version 1 has no fingerprint. A gavel, which charges nothing, shows on a few rows that it has the same weights.
	rechecks := 0
	if settings[fingerprintSetting] != "" && !a.config.AllowModelChange {
		rechecks = 8
	}
	err := a.requests.each(ctx, func(row int, r Request) error {
		result, err := a.journal.readSlot(row, r)
		if result == nil {
			return err
		}
		if rechecks > 0 && !result.FellBack() {
			rechecks--
			if err := a.recheck(ctx, r, result, settings["model's precision"]); err != nil {
				return err
			}
		}
		_, err = next.add(r.key(), result)
		return err
	})
	if err != nil {
		return err
	}
	if err := next.file.Sync(); err != nil {
		return err
	}
	return osfile.Rename(next.path, a.journal.path)
}

func (a *asker) recheck(ctx context.Context, r Request, earlier *Result, precision string) error {
	x := a.send(ctx, r)
	if x.Outcome != endpoint.Valid {
		return errors.Join(ctx.Err(), fmt.Errorf("%s: %s", a.client.Name(), x.Message))
	}
	// Releases round differently.
	tolerance := 0.05
	if precision == "fp32" {
		tolerance = 0.001
	}
	for i, now := range newResult(x, r.QuestionSet.Questions).Answers {
		was := earlier.Answers[i]
		if was.Probability == nil || now.Probabilities == nil {
			continue
		}
		if math.Abs(now.Probabilities[was.Option]-*was.Probability) > tolerance {
			return a.journal.otherRun("model's weights", ErrModelChanged)
		}
	}
	return nil
}

// readSlot returns nil for a slot that is empty, torn, or for a text since edited.
func (j *journal) readSlot(row int, r Request) (*Result, error) {
	size := func(questions int) int { return binary.Size(slotUsage{}) + questions*binary.Size(slotAnswer{}) }
	used := size(len(r.QuestionSet.Questions))
	slot := make([]byte, used+slotDigestBytes)
	_, err := j.file.ReadAt(slot, j.start+int64(row)*int64(size(j.head.Questions)+slotDigestBytes))
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	digest := sha256.Sum256(slices.Concat(slot[:used], r.QuestionSet.RequestJSON, r.State))
	if !bytes.Equal(slot[used:], digest[:slotDigestBytes]) {
		return nil, nil
	}

	// Neither can fail: the slot has their sizes.
	var usage slotUsage
	answers := make([]slotAnswer, len(r.QuestionSet.Questions))
	n, _ := binary.Decode(slot, binary.LittleEndian, &usage)
	_, _ = binary.Decode(slot[n:], binary.LittleEndian, answers)

	result := &Result{
		InputTokens:  unlessNaN(usage.InputTokens),
		OutputTokens: unlessNaN(usage.OutputTokens),
		Charge:       unlessNaN(usage.Charge),
		Seconds:      usage.Elapsed.Seconds(),
		Cut:          usage.Marks&markCut != 0,
	}
	for _, stored := range answers {
		answer := Answer{Option: int(stored.Option), Probability: unlessNaN(stored.Probability)}
		answer.FallbackFailed = usage.Marks&markFallbackFailed != 0
		if !math.IsNaN(stored.Threshold) {
			answer.Threshold = stored.Threshold
		}
		if usage.Marks&markFellBack != 0 {
			answer.AnsweredBy = "fallback"
		}
		result.Answers = append(result.Answers, answer)
	}
	return result, nil
}

func unlessNaN(figure float64) *float64 {
	if math.IsNaN(figure) {
		return nil
	}
	return &figure
}
