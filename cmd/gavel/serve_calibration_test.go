package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gavel/model"
	"gavel/model/catalog"
	"gavel/model/tiny"
)

func TestACalibrationFindsItsModel(t *testing.T) {
	dir := t.TempDir()
	rows, question, out := filepath.Join(dir, "rows.csv"), filepath.Join(dir, "question.json"), filepath.Join(dir, "out.json")
	for path, text := range map[string]string{
		rows:     "text,label\n" + strings.Repeat("Late again.,b\nLate again.,b\nLate again.,a\n", 20),
		question: `{"type": "choice", "criteria": ["a", "b"]}`,
	} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var models []model.Model
	for _, name := range tiny.Of("laya") {
		m, err := catalog.Open(t.Context(), tiny.Dir(name), catalog.Options{Device: "cpu", Precision: "fp32"})
		if err != nil {
			t.Fatal(err)
		}
		defer m.Close()
		models = append(models, m)
	}
	if got := runGavel(t, "", "calibrate", tiny.Dir("laya-multilingual"), rows, "--question", question, "--out", out, "--precision", "fp32"); got.status != 0 {
		t.Fatalf("got %+v", got)
	}
	apply := func(models []model.Model, paths ...string) ([]model.Model, error) {
		f := calibrationFlag{paths: paths}
		if err := f.read(); err != nil {
			return nil, err
		}
		adapt := f.adapter(len(models), io.Discard)
		var calibrated []model.Model
		for _, m := range models {
			m, err := adapt(m)
			if err != nil {
				return nil, err
			}
			calibrated = append(calibrated, m)
		}
		return calibrated, nil
	}
	if got, err := apply(models, out); err != nil || got[0] != models[0] || got[1] == models[1] {
		t.Errorf("got %v and the error %v", got, err)
	}
	if _, err := apply(models[:1], out); err == nil || !strings.Contains(err.Error(), "another checkpoint") {
		t.Errorf("a file for no loaded model gave %v", err)
	}
	if _, err := apply(models, out, out); err == nil || !strings.Contains(err.Error(), "keep one") {
		t.Errorf("two files for one model gave %v", err)
	}
	runGavel(t, "", "serve", "absent", "--addr", "127.0.0.1:0", "--calibration", rows).expectFailure(t, "--calibration", "rows.csv")
}
