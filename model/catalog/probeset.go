package catalog

import (
	"slices"
	"strings"

	"gavel/model"
)

// probeStates are model-written, and varied in subject, form and length.
var probeStates = []string{
	"My card was declined at the airport and I land in Lisbon in an hour.",
	"how long should I boil an egg if I want the yolk runny",
	"Which three drivers scored the most points between 2010 and 2014?",
	`{"event": "login_failed", "attempts": 14, "country": "NO", "known_device": false}`,
	"Die Lieferung kam zu spät, und zwei der sechs Gläser waren zerbrochen.",
	"Thanks, that fixed it! You can close the ticket.",
	"TypeError: cannot read properties of undefined (reading 'id') at checkout.js:212",
	"The patient reports a dull headache for three days, no fever, and sleeps badly.",
	"Could we move Thursday's review to next week? Two of us are away and the figures are not in yet.",
	"We renewed for 40 seats in January on the promise that exports would be fixed by spring. It is now " +
		"June, the nightly export has failed on eleven of the last thirty nights, and each time somebody " +
		"here has had to rebuild the report by hand before the morning meeting. Support has been polite " +
		"but sends the same three steps every time. I like the product and would rather not move, but my " +
		"director has asked me for two other quotes by the end of the month. Please tell me who owns this " +
		"problem, what has been found so far, and whether we can have a credit for the quarter.",
}

// probeRequests ask every state one question of each type, and one with enough
// options to be a kind of its own. The numbers of options vary, since a checkpoint
// may have a temperature for each.
func probeRequests() []*model.Request {
	options := func(labels string) (options []model.Option) {
		for label := range strings.SplitSeq(labels, ",") {
			options = append(options, model.Option{Label: label})
		}
		return options
	}
	described := func(labels, descriptions string) []model.Option {
		all := options(labels)
		for i, description := range strings.Split(descriptions, ",") {
			all[i].Description = model.Text(description)
		}
		return all
	}
	questions := []model.Question{
		{ID: "subject", Type: model.Choice, Instructions: model.Text("What is this about?"),
			Options: options("banking,cooking,sport,security,delivery,software," +
				"health,meetings,travel,contracts,music,weather")},
		{ID: "next", Type: model.Choice, Instructions: model.Text("What should happen next?"),
			Options: described("reply,escalate,look up,nothing,wait,refund",
				"answer it directly,hand it to a person,query a database,"+
					"no action is needed,more is to come,pay it back")},
		{ID: "urgency", Type: model.Score, Instructions: model.Text("How urgent is this?"),
			Options: described("0,1,2,3,4,5", "not at all,this month,this week,today,within the hour,at once")},
		{ID: "complaint", Type: model.Noul, Instructions: model.Text("Is this a complaint?"),
			Options: options("false,true")},
	}
	requests := make([]*model.Request, len(probeStates))
	for i, state := range probeStates {
		asked := slices.Clone(questions)
		for q := 1; q <= 2; q++ {
			asked[q].Options = asked[q].Options[:2+2*(i%3)]
		}
		requests[i] = &model.Request{
			State: model.Text(state), Questions: asked, Overflow: model.OverflowTruncate, NoCache: true,
		}
	}
	return requests
}
