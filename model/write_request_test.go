package model_test

import (
	"testing"

	"gavel/internal/testutil"
	"gavel/model"
)

func TestARequestIsWrittenAsItWasRead(t *testing.T) {
	for _, body := range []string{
		`{"state":"hi","questions":{"q":{"type":"noul","instructions":"Is it?"}}}`,
		`{"state":"hi","questions":{"q":{"type":"noul","instructions":"Is it?","criteria":{"false":"","true":null}}}}`,
		`{"model":"m","state":{"b":1.50,"a":[]},"questions":{` +
			`"c":{"type":"choice","instructions":"","criteria":{"z":null,"a":"first"},"option_order":[1,0]},` +
			`"s":{"type":"score","instructions":["How?"],"criteria":["low",{"high":true}]},` +
			`"n":{"type":"noul","instructions":"Is it?","criteria":{"true":"so"},"labels":{"false":"no","true":"yes"}}},` +
			`"overflow":"error","max_len":512,"head_max_len":64,"orders":2,"temperature":0.5,` +
			`"min_confidence":{"choice:2":0.7,"default":0.5}}`,
	} {
		request := testutil.Must(model.ParseRequest([]byte(body)))
		if got := testutil.Must(request.Value().MarshalJSON()); string(got) != body {
			t.Errorf("got  %s\nwant %s", got, body)
		}
	}
}
