// Package clef is Cloudflare's Clef family: a Qwen3.5 backbone that reads the state and
// all of a request's questions as one row, and a head that scores their options jointly.
// An answer therefore depends on the other questions, on their order and on their ids.
//
// prompt.go has the text, rows.go fits it into the window, and head.go has the arithmetic.
// Package qwenrun runs the backbone, and keeps a state for later requests.
package clef

import (
	"context"
	"embed"
	"fmt"
	"strings"

	"gavel/model/family"
	"gavel/model/family/alias"
	"gavel/model/internal/configfile"
	"gavel/model/internal/qwenrun"
	"gavel/tokenize"
	"gavel/weights"
)

const (
	configFile = "joint_head_config.json"
	headFile   = "joint_head.safetensors"
)

//go:embed tiny/clef-qwen35
var embedded embed.FS

func init() {
	family.Register(family.Family{
		Name: "clef", Markers: []string{configFile}, Rank: 6, Inspect: inspect,
		Tiny: family.Folders(embedded), Tolerance: 1e-4,
		// The revisions are those that clef-finetune 0.1.0 pins. The sizes leave out the vision tower.
		Catalog: []family.Entry{
			{
				Name: "clef-flash", Repo: "Cloudflare/clef-flash", Revision: "17f0b0ad64efb65d273590632833508766b2aae6",
				Licence: "Apache-2.0", LeastSize: 18e9, MatrixValues: 6_918_504_448,
			},
			{
				Name: "clef", Repo: "Cloudflare/clef", Revision: "2f3de3dd85f379784083b0814d997ab627200f0c",
				Licence: "Apache-2.0", LeastSize: 54e9, MatrixValues: 24_350_556_160,
			},
		},
		Aliases: alias.Names{Of: map[string][]string{"clef-flash": {"clef:flash"}}},
	})
}

func inspect(ctx context.Context, source weights.Source, options family.Options) (family.Checkpoint, error) {
	if err := refuseOmni(ctx, source); err != nil {
		return nil, err
	}
	var c config
	if err := configfile.Read(ctx, source, configFile, &c); err != nil {
		return nil, err
	}
	return qwenrun.Inspect(ctx, qwenrun.Description{
		Family: "clef", Source: source, Options: options, Joint: true,
		Marker: configFile, HeadFile: headFile, HeadValues: c.matrixValues(), OutputEmbedding: true,
		Layout: func(tokenizer tokenize.Tokenizer) (qwenrun.Layout, error) {
			return rowBuilder{tokenizer}.rows, nil
		},
		Head:    func(parts qwenrun.Parts) qwenrun.Head { return newHead(parts, c) },
		Answers: answers,
	})
}

// refuseOmni names the one release that has Clef's head on another backbone.
func refuseOmni(ctx context.Context, source weights.Source) error {
	var backbone struct {
		ModelType string `json:"model_type"`
	}
	if err := configfile.Read(ctx, source, "config.json", &backbone); err != nil {
		return err
	}
	if strings.Contains(backbone.ModelType, "omni") {
		return fmt.Errorf("this is clef-omni, whose backbone (%.80q) gavel does not run; use clef or clef-flash",
			backbone.ModelType)
	}
	return nil
}
