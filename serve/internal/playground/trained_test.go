//go:build browser

package playground

func checkTrained(p tab, _ *server) {
	wantEqual(p, "examples", p.Texts("#examples label")[:2], []string{"Questions of tickets", "Support ticket"})
	p.Fill("#state", "I was charged twice.")
	p.ask()
	p.WantText("#status", "Answered by tickets")
	wantEqual(p, "answers", p.Texts(".answer .name"), []string{"team", "refund", "length"})

	before := typed(p)
	p.reload()
	p.WaitFor(`document.querySelectorAll("#model option").length > 1`)
	wantEqual(p, "fields after a reload", typed(p), before)

	p.Click(radio("Routing"))
	p.ask()
	p.WantText("#error", "trained to answer only")
	p.Choose("#model", "laya")
	p.Click(radio("Questions of tickets"))
	p.ask()
	p.WantText("#status", "Answered by tickets")
}
