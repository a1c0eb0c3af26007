package endpoint

import (
	"cmp"
	"errors"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"gavel/internal/plain"
	"gavel/model"
	"gavel/model/tree"
)

// The most characters of a server's text that are quoted.
const (
	shortQuote = 120
	longQuote  = 400
)

// shortestSecret keeps the 1 of ?v=1 from being hidden wherever a 1 stands.
const shortestSecret = 4

// Redact hides the key and the values of the URL's query, which servers sometimes quote back.
func (e *Endpoint) Redact(text string) string {
	var hidden [][2]string
	hide := func(prefix, secret, mask string) {
		for _, encoded := range encodings(secret) {
			hidden = append(hidden, [2]string{prefix + encoded, prefix + mask})
		}
	}
	hide("", e.Key, "[key]")
	for parameter := range strings.SplitSeq(e.URL.RawQuery, "&") {
		name, value, named := strings.Cut(parameter, "=")
		if !named || strings.Trim(value, "=") == "" {
			value = parameter // A bare token, which may end in base64's padding.
		}
		if len(value) >= shortestSecret && value != e.Model {
			hide("", value, "[hidden]")
		} else {
			hide(name+"=", value, "[hidden]")
		}
	}
	if hidden == nil {
		return text
	}
	// The longest goes first, since one secret may begin with another.
	slices.SortStableFunc(hidden, func(a, b [2]string) int { return len(b[0]) - len(a[0]) })
	var pairs []string
	for _, pair := range hidden {
		pairs = append(pairs, pair[:]...)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// encodings lists the ways in which a server may write a value of a URL back.
func encodings(value string) []string {
	if value == "" {
		return nil
	}
	asQuery, _ := url.QueryUnescape(value)
	asPath, _ := url.PathUnescape(value)
	var all []string
	for _, text := range []string{value, cmp.Or(asQuery, value), cmp.Or(asPath, value)} {
		inJSON := strings.Trim(string(tree.JSON(model.Text(text))), `"`)
		all = append(all, text, url.QueryEscape(text), url.PathEscape(text), html.EscapeString(text))
		all = append(all, inJSON, strings.ReplaceAll(inJSON, "/", `\/`))
	}
	slices.Sort(all)
	return slices.DeleteFunc(slices.Compact(all), func(text string) bool { return strings.TrimSpace(text) == "" })
}

// quote hides before it cuts, or the first half of a secret would show.
func (e *Endpoint) quote(said string, limit int) string {
	if said == "" {
		return ""
	}
	return plain.Shorten(e.Redact(said), limit)
}

func (e *Endpoint) redactRaw(x *Exchange) {
	if x.Raw == nil {
		return
	}
	x.Raw = []byte(e.Redact(string(x.Raw)))
	x.Header.Del("Content-Length")
	for _, values := range x.Header {
		for i, value := range values {
			values[i] = e.Redact(value)
		}
	}
}

// quotingError is a failure, and what the server said of it, which may repeat a secret or the user's text.
type quotingError struct {
	failure, said string
	limit         int
}

func (q *quotingError) Error() string { return q.failure }

// explain words the failure of a request twice: for the user's terminal, and
// without any echo of the state, for files and logs.
func (e *Endpoint) explain(err error, request []byte) (shown, stored string) {
	q, quotes := errors.AsType[*quotingError](err)
	if !quotes {
		shown = e.quote(err.Error(), longQuote)
		return shown, shown
	}
	said := e.quote(strings.TrimSpace(q.said), q.limit)
	shown = plain.Shorten(q.failure+": "+said, longQuote)
	if mayEcho(said, stateOf(request)) {
		return shown, plain.Shorten(q.failure+" (its text is left out, as it may repeat the input)", longQuote)
	}
	return shown, shown
}

// stateOf finds the state in a request of any protocol.
func stateOf(body []byte) string {
	request, _ := model.ParseValue(body)
	input := tree.At(request, "input")
	if input.Kind == model.Array {
		input = tree.At(input, 0, "content", 0, "data")
	}
	return tree.Text(tree.At(request, "state")) + tree.Text(input) + tree.At(request, "messages", 1, "content").Text
}

// escaped finds text in a form in which the state would not be recognised.
var escaped = regexp.MustCompile(`\\[ux]|%[0-9A-Fa-f]{2}|&#`)

// mayEcho is true from five letters in common, because servers cut and reformat what they repeat.
func mayEcho(said, state string) bool {
	stateLetters, saidLetters := string(letters(state)), letters(said)
	run := min(5, utf8.RuneCountInString(stateLetters))
	for i := 0; run > 0 && i+run <= len(saidLetters); i++ {
		if strings.Contains(stateLetters, string(saidLetters[i:i+run])) {
			return true
		}
	}
	return escaped.MatchString(said)
}

func letters(text string) []rune {
	isOther := func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Digit) }
	return slices.DeleteFunc([]rune(strings.ToLower(text)), isOther)
}
