package language

import (
	"slices"
	"strings"
)

// englishWords are common in English, and rare in other languages of the Latin script.
var englishWords = wordSet(`
	about above after again against already always and another any anyone anything anywhere around ask asked
	away back because been before being below between both bought broken but buy call called came can cannot
	change check could day days did does doing done down during each either enough every everything find
	first from gave get getting give going gone good got have having hello help here him his how however if
	into it its keep know last like long look made make many may might money month more most much need needs
	never new next nobody not nothing now off often once one only other our out own paid pay please really
	right said same say see send sent she should show since some someone something soon sorry still such take
	tell than thank thanks that the their them then there these they thing think this those though three
	through time today told tomorrow too tried try twice two until up upon us using very waiting wanted way
	week well went were what when where whether which while who whom whose why with within without work
	working would wrong year yes yesterday yet you your yours
	aren't can't couldn't didn't doesn't don't hasn't haven't he's i'd i'll i'm i've isn't it's let's she's
	shouldn't that's there's they're wasn't we're we've what's where's who's won't wouldn't you're you've`)

// sharedWords are common in English and in some other language.
var sharedWords = wordSet(`
	a all also am an are as at be by come do for go had has he her i in is just let me must my no of on
	or over so to under use want was we will`,
	// Nouns that other languages have lent or borrowed
	`account app code confirmation coupon data discount email error export feedback import information internet
	 login message online order page password photo photos printer problem question server service status
	 support ticket transfer update upgrade upload website`)

// foreignWords are common in one of the languages below, and rare in English.
// Words with accents need no entry.
var foreignWords = wordSet(
	// Spanish, Portuguese, Italian, Catalan and Romanian
	`de del el la las los que una uno por para pero como esta este estoy mi mis muy con en es hola gracias
	 quiero necesito tengo puedo cuando donde porque desde sobre se su sus lo al y
	 da das dos em um uma meu minha foi mais pelo pela obrigado obrigada quero preciso eu ao
	 che di il gli della delle sono ho mio mia questo questa grazie vorrei anche nel alla
	 amb els aquest pentru sunt nu cu pe`,
	// French
	`le les des du une est et je nous vous pas avec dans sur qui mon mes cette ce au aux ne elle
	 bonjour merci suis j'ai c'est n'est qu'il d'un d'une`,
	// German and Dutch
	`der und ist nicht ich ein eine einen mein meine mit von zu auf sie wir bitte danke habe wurde kann
	 aber auch nach noch wie dem bei oder sich sind werden wird
	 het een ik niet mijn zijn voor naar maar ook graag heb wordt dat deze geen te`,
	// The Nordic languages and Finnish
	`och att jag inte det som med og jeg ikke af av fra ett ja ei olen mutta kiitos`,
	// Polish, Czech, Slovak, Croatian and Hungarian
	`nie jest na jak czy dla mnie moje jsem nebo jako sam za od az egy nem hogy meg`,
	// Turkish, Indonesian, Tagalog, Swahili and Hindi in Latin letters
	`bir ve bu ile ama benim yang tidak saya untuk dengan ini itu dari ke sudah bisa
	 ang ng mga ako hindi ko sa kwa ya wa katika hai hain nahi mera meri mujhe kya ki ka aur`)

func wordSet(lists ...string) map[string]bool {
	set := map[string]bool{}
	for _, list := range lists {
		for word := range strings.FieldsSeq(list) {
			set[word] = true
		}
	}
	return set
}

// everydayWords are English nouns, verbs and adjectives that few other languages
// spell alike or have borrowed.
var everydayWords = wordSet(`
	able accept access add address advice afternoon agree allow amount angry answer apply appointment approve
	arrive attach available awful balance battery believe big bill black blue book borrow box break bring build
	busy cancel card care carry charge cheap cheaper child choose claim clean clear close clothes cold company
	complain complaint confirm cost country crash create customer damage dark decline delay delete deliver
	delivery deny disable door due early easy empty enable enquiry evening exchange expensive expire explain
	fail failure fare fault faulty feature fee feel fix flight follow food forget forgot found free freeze
	friend frozen full goods great green happy health hear heavy high hold holiday hour house hurry inquiry
	invoice issue item join key keyboard kitchen late lead leak learn leave left letter light little lock lose
	lost love low luggage miss mistake month monthly morning mortgage move name night number offer old open
	outage overcharge overdue owe owner ownership parcel part payment pending people phone poor price print
	purchase put quick quotation quote read ready reason receipt receive refund reject remind reminder remove
	renew rent repair replace reply request resolve return review room run safe salary save screen search seat
	sell setting shelf ship shipment shipping shoe short sign size slow small solve speak spend staff stay
	stuck subscribe subscription talk tax thanks track trouble unable unhappy unknown unsubscribe upset user
	wait warranty water weather weekly white window wish withdraw withdrawal word world write wrote yearly
	monday tuesday wednesday thursday friday saturday sunday`)

func isEveryday(word string) bool {
	return slices.ContainsFunc([]string{"", "s", "d", "ed", "ing"}, func(ending string) bool {
		stem, found := strings.CutSuffix(word, ending)
		if !found {
			return false
		}
		return everydayWords[stem] || ending == "ing" && everydayWords[stem+"e"] || len(stem) > 3 && englishWords[stem]
	})
}
