package mapmm

import "sync"

// Stage is a phase of a job.
type Stage string

// The stages, in order. A job has only those that it needs.
const (
	Reading     Stage = "reading"
	Multiplying Stage = "multiplying"
	Writing     Stage = "writing"
)

// Progress says how far a stage has come.
type Progress struct {
	Stage Stage
	// Name is the operand that is being read.
	Name string
	// Fraction runs from 0 to 1.
	Fraction float64
	// Bytes estimates the matrix data that the whole stage handles, for showing a rate.
	Bytes int64
}

// reporter passes progress on, one call at a time.
type reporter struct {
	mu     sync.Mutex
	report func(Progress)
}

// stage returns a function that reports a stage's progress and never lets it go back.
func (r *reporter) stage(stage Stage, name string, bytes int64) func(done, total int64) {
	if r.report == nil {
		return func(int64, int64) {}
	}
	p := Progress{Stage: stage, Name: name, Bytes: bytes}
	return func(done, total int64) {
		r.mu.Lock()
		defer r.mu.Unlock()
		p.Fraction = min(1, max(p.Fraction, float64(done)/float64(max(1, total))))
		r.report(p)
	}
}
