package language

import (
	"os"
	"strings"
	"testing"
)

// The sentences and their labels were written by a model.
func TestDetect(t *testing.T) {
	for want, texts := range map[Verdict][]string{
		English: {
			"I was charged twice and nobody answers.",
			"WHERE IS MY ORDER", "refund", "thank you",
			"It’s broken, and I don’t want it.",
			"José Müller met us at the café in Zürich and paid the bill.",
			"The 10 Ω resistor is still missing from the kit.",
			"Please see https://例え.テスト/注文/der/und/ich or write to de.la.cruz@que.es",
			"Ship it to Calle de la Paz 12, Madrid, and tell me when it has left the depot, please.",
			"the user_id field in /var/log/el/la/que.txt is empty",
		},
		OtherScript: {
			"二重に請求されました", "Где мой заказ?", "أين طلبي", "मेरा ऑर्डर कहाँ है", "退款",
			"请看https://example.com/the/order/that/you/sent",
			"Hello, this is what the customer wrote to us about the order that they made last week.\n我要退款",
		},
		OtherLanguage: {
			"Me cobraron dos veces y nadie responde.",
			"Je ne trouve pas mon colis",
			"Ich habe die Ware nicht erhalten, siehe https://example.com/what/is/the/order/that/you/want",
			"Ik heb mijn pakket niet ontvangen",
			"Não recebi o meu pedido",
			"Siparişim hâlâ gelmedi",
			"Đơn hàng của tôi chưa đến",
			"Saya tidak bisa login",
			"mera order abhi tak nahi aaya",
			"The customer wrote this to us and we have not had the time to read it. Ich will mein Geld zurück.",
		},
		Undecided: {
			"", "12345", "urgent", "👍👍", "support@the.example https://the.example/and/the",
			"was will er also", "Tilaukseni viivästyy", "Lorem ipsum dolor sit amet",
		},
	} {
		for _, text := range texts {
			if got := Detect([]string{text}); got != want {
				t.Errorf("%q is %s, want %s", text, got, want)
			}
		}
	}
}

func TestOneForeignFieldOutweighsEnglishOnes(t *testing.T) {
	english := "This ticket was opened from the web form, and nobody has answered it yet."
	if got := Detect([]string{english, english, "Quiero mi dinero", english}); got != OtherLanguage {
		t.Errorf("got %s", got)
	}
}

// testdata/short.tsv is model-written and model-labelled.
func TestAShortMessageDecidesBesideEnglishText(t *testing.T) {
	const subject = "A customer wrote to us through the contact form."
	data, err := os.ReadFile("testdata/short.tsv")
	if err != nil {
		t.Fatal(err)
	}
	var english, kept int
	for line := range strings.Lines(string(data)) {
		language, text, _ := strings.Cut(strings.TrimSpace(line), "\t")
		isEnglish := Detect([]string{subject, text, "ORD-1234", "ann@example.com"}) == English
		if language == "en" {
			if english++; isEnglish {
				kept++
			}
		} else if isEnglish || len(strings.Fields(text)) >= 5 && Detect([]string{subject + " " + text}) == English {
			t.Errorf("%q (%s) would go to the English model", text, language)
		}
	}
	if t.Logf("%d of %d English messages are known as such", kept, english); kept*4 < english*3 {
		t.Error("too many English messages would go to the weaker model")
	}
}

func TestNoWordIsInTwoLists(t *testing.T) {
	for word := range sharedWords {
		if englishWords[word] || foreignWords[word] {
			t.Errorf("%q is shared, and in another list", word)
		}
	}
	for word := range englishWords {
		if foreignWords[word] {
			t.Errorf("%q is English and foreign", word)
		}
	}
}
