package main

import (
	"context"
	"errors"
	"slices"
)

// ours is mapmm's name in the report.
const ours = "mapmm"

var errNotChosen = errors.New("left out by --peers")

// contender is one side of a comparison on one workload.
type contender struct {
	name string
	// absent says why it does not run.
	absent error
	// prepare, if set, runs once before the rounds, and may note a variant in the result.
	prepare func(*result) error
	// round times one run and checks its output. It leaves the cores idle.
	round func(context.Context) (sample, error)
}

func (c contender) named(name string) contender {
	c.name = name
	return c
}

// sample is one timed run whose output was found right.
type sample struct {
	Seconds     float64 `json:"seconds"`
	PeakBytes   int64   `json:"peak_bytes,omitempty"`
	OutputBytes int64   `json:"output_bytes,omitempty"`
}

// result is how a contender did. It has Seconds only if all its rounds were right.
type result struct {
	Name    string   `json:"name"`
	Seconds float64  `json:"seconds,omitempty"`
	Checked []sample `json:"checked_rounds,omitempty"`
	Variant string   `json:"variant,omitempty"`
	// Tried is the seconds of each variant in the search. They count for nothing else.
	Tried   map[string]float64 `json:"tried,omitempty"`
	NotRun  string             `json:"not_run,omitempty"`
	Failure string             `json:"failure,omitempty"`
}

// race gives the contenders their rounds in turn, so that a noisy spell falls on all of them.
func race(ctx context.Context, contenders []contender, rounds int) []result {
	results := make([]result, len(contenders))
	for i, c := range contenders {
		results[i].Name = c.name
		if c.absent != nil {
			results[i].NotRun = c.absent.Error()
		} else if c.prepare != nil {
			if err := c.prepare(&results[i]); err != nil {
				results[i].Failure = err.Error()
			}
		}
	}
	for range rounds {
		for i, c := range contenders {
			if r := &results[i]; r.NotRun == "" && r.Failure == "" && ctx.Err() == nil {
				r.record(c.round(ctx))
			}
		}
	}
	return results
}

func (r *result) record(s sample, err error) {
	if err != nil {
		r.Seconds, r.Failure = 0, err.Error()
		return
	}
	if r.Checked = append(r.Checked, s); len(r.Checked) == 1 || s.Seconds < r.Seconds {
		r.Seconds = s.Seconds
	}
}

// peakBytes returns the highest peak of any round.
func (r result) peakBytes() (peak int64) {
	for _, s := range r.Checked {
		peak = max(peak, s.PeakBytes)
	}
	return peak
}

// fastest returns the best of the named results, or one with no Seconds if none has a time.
func fastest(results []result, names []string) (best result) {
	for _, r := range results {
		if slices.Contains(names, r.Name) && r.Seconds > 0 && (best.Seconds == 0 || r.Seconds < best.Seconds) {
			best = r
		}
	}
	return best
}
