package laya

import (
	"embed"

	"gavel/internal/language"
	"gavel/model"
	"gavel/model/family"
	"gavel/model/family/alias"
)

const (
	repo     = "convaiinnovations/laya"
	revision = "55cf4c4ebb4ebe31b2550e8bdf3bd21b99753851"
)

//go:embed tiny/laya-english tiny/laya-parallel
var embedded embed.FS

func init() {
	family.Register(family.Family{
		Name: "laya", Markers: []string{configFile}, Rank: 1, Inspect: inspect,
		Tiny: family.Folders(embedded), Tolerance: 2e-4,
		Catalog: []family.Entry{
			{
				Name: "laya", Repo: repo, Revision: revision,
				Licence: "Apache-2.0", LeastSize: 846e6, MatrixValues: 369_360_896,
			},
			{
				Name: "laya-multilingual", Repo: repo, Revision: revision, Subfolder: "multilingual",
				Licence: "Apache-2.0", LeastSize: 678e6, MatrixValues: 125_042_688,
			},
			{
				Name: "laya-typed", Repo: repo, Revision: revision, Subfolder: "typed-decisions",
				Licence: "Apache-2.0", LeastSize: 846e6, MatrixValues: 369_360_896,
			},
		},
		Aliases: alias.Names{
			Any: []string{"laya-rl-agent", repo},
			Of: map[string][]string{
				"laya": {"laya", "english", "en", "default", "laya:en", "laya:english"},
				"laya-multilingual": {
					"laya-multilingual", "multilingual", "multi", "ml", repo + "-multilingual", "laya:multilingual",
				},
				"laya-typed": {
					"typed-decisions", "typed_decisions", "typed", "decisions", "laya-typed-decisions",
					repo + "-typed-decisions", "laya:typed-decisions", "laya:typed",
				},
			},
			Router: &alias.Router{
				Name: "laya-auto", Members: []string{"english", "multilingual"}, Pick: pickByLanguage,
				Description: "%s for states in English, and otherwise %s", Needs: "both laya and laya-multilingual",
			},
		},
	})
}

func pickByLanguage(request *model.Request) (member int, reason string) {
	verdict := language.Detect(appendStrings(nil, request.State))
	if verdict != language.English {
		member = 1
	}
	return member, string(verdict)
}

// appendStrings leaves out keys, which are English whatever language the data is in.
func appendStrings(texts []string, v model.Value) []string {
	if v.Kind == model.String {
		return append(texts, v.Text)
	}
	for _, item := range v.Items {
		texts = appendStrings(texts, item)
	}
	for _, field := range v.Fields {
		texts = appendStrings(texts, field.Value)
	}
	return texts
}
