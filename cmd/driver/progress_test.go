package main

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mapmm/mapmm/mapmm"
)

// shownBy returns what a meter on a terminal of the width writes during a job.
func shownBy(t *testing.T, width int, job func(m *meter)) (shown, timings string) {
	synctest.Test(t, func(*testing.T) {
		var out strings.Builder
		m := startMeter(&out, func() int { return width })
		job(m)
		m.stop()
		shown, timings = out.String(), m.timings()
	})
	return shown, timings
}

// quarterDone is a job of length d that reports 8 MiB of 32 after 250 ms.
func quarterDone(name string, d time.Duration) func(*meter) {
	return func(m *meter) {
		const first = 250 * time.Millisecond
		time.Sleep(first)
		m.update(mapmm.Progress{Stage: mapmm.Reading, Name: name, Fraction: 0.25, Bytes: 32 << 20})
		time.Sleep(d - first)
	}
}

func TestShortJobShowsNoProgress(t *testing.T) {
	for width, d := range map[int]time.Duration{80: barDelay, 0: logInterval} {
		shown, _ := shownBy(t, width, quarterDone("x.mtx", d-1))
		assert.Empty(t, shown)
	}
}

func TestBar(t *testing.T) {
	shown, _ := shownBy(t, 80, quarterDone("x\x1b.mtx", barDelay+barInterval+1))
	erase := "\r" + strings.Repeat(" ", 79) + "\r"
	assert.Equal(t, erase+`[=====               ] 25%, 32 MiB/s, 1s left, reading x\x1b.mtx`+
		erase+`[=====               ] 25%, 32 MiB/s, 1s left, reading x\x1b.mtx`+erase, shown)
}

func TestBarNeverWraps(t *testing.T) {
	shown, _ := shownBy(t, 61, quarterDone("行列データ.mtx", barDelay+1))
	assert.Contains(t, shown, "\r[=====               ] 25%, 32 MiB/s, 1s left, reading 行列\r")
}

func TestLogAndTimings(t *testing.T) {
	shown, timings := shownBy(t, 0, func(m *meter) {
		quarterDone("x.mtx", 12*time.Second)(m)
		m.update(mapmm.Progress{Stage: mapmm.Reading, Name: "x.mtx", Fraction: 1})
		time.Sleep(3 * time.Second)
		m.update(mapmm.Progress{Stage: mapmm.Multiplying, Fraction: 0.1, Bytes: 30 << 30})
		time.Sleep(6 * time.Second)
	})
	assert.Equal(t, "reading x.mtx: 25%, 32 MiB/s, 1s left\nmultiplying: 10%, 1.0 GiB/s, 27s left\n", shown)
	assert.Equal(t, "reading x.mtx took 12.00 s\nmultiplying took 3.00 s\n", timings)
}
