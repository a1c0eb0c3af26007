package ledger

import (
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func expect(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestALargeAccountLeavesRoomForSmallerOnes(t *testing.T) {
	l := New(1000)
	first, second := l.Open(nil), l.Open(nil)
	expect(t, first.Hold(501), ErrTooLarge)
	expect(t, first.Hold(500), nil)
	expect(t, second.Hold(251), ErrFull)
	expect(t, second.Hold(250), nil)
	expect(t, first.Hold(499), nil)
	first.Close()
	first.Close()
	if l.Used() != 250 {
		t.Errorf("%d bytes are in use", l.Used())
	}
}

func TestOnlySlowClientsLoseTheirMemoryAndOnlyWhenItIsNeeded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, cut := New(1000), ""
		open := func(name string) *Account {
			a := l.Open(func() { cut += name })
			expect(t, a.Hold(200), nil)
			a.AwaitClient()
			return a
		}
		stalled, trickling, working := open("stalled"), open("trickling"), open("working")
		expect(t, working.Pin(), nil)
		newcomer := l.Open(nil)
		expect(t, newcomer.Hold(300), ErrFull)

		time.Sleep(maxSilence)
		trickling.Moved()
		expect(t, newcomer.Hold(200), nil)
		if expect(t, newcomer.Hold(400), ErrFull); cut != "" {
			t.Errorf("%s was cut for nothing", cut)
		}
		expect(t, newcomer.Hold(300), nil)
		expect(t, stalled.Pin(), ErrEvicted)

		time.Sleep(maxTransfer)
		trickling.Moved()
		expect(t, newcomer.Hold(400), nil)
		if expect(t, l.Open(nil).Hold(201), ErrFull); cut != "stalledtrickling" || l.Used() != 600 {
			t.Errorf("%s were cut, and %d bytes are in use", cut, l.Used())
		}
	})
}

func TestIdleConnectionsKeepAQuarterAndShutOutNoRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := New(1000)
		var cut []int
		for i := range 30 {
			a := l.Open(func() { cut = append(cut, i) })
			expect(t, a.Hold(10), nil)
			a.AwaitRequest()
			time.Sleep(time.Second)
		}
		expect(t, l.Open(nil).Hold(500), nil)
		expect(t, l.Open(nil).Hold(126), ErrFull)
		if !slices.Equal(cut, []int{0, 1, 2, 3, 4}) {
			t.Errorf("%v were cut", cut)
		}
	})
}
