package catalog

// A family registers itself when it is imported.
import (
	_ "gavel/model/clef"
	_ "gavel/model/decider"
	_ "gavel/model/head"
	_ "gavel/model/kev"
	_ "gavel/model/laya"
	_ "gavel/model/mapika"
	_ "gavel/model/pplx"
)

// Default is the model that is served when none is named.
const Default = "laya"
