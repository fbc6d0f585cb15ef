package freivalds

import (
	"cmp"
	"math"
	"slices"

	"github.com/mapmm/mapmm/blocks"
)

// Verdict is what a check found, in the rows up to any wrong one.
type Verdict struct {
	// Wrong is nil if the product is right.
	Wrong *Fault
	// Tolerance is the largest rounding bound of a row.
	Tolerance float64
	// UncheckedRows and UncheckedCols are those whose values NaN, infinities or overflow hide.
	UncheckedRows, UncheckedCols int64
	// LooseRows counts those that passed, but whose bound is too wide to say much.
	LooseRows int64
	// looseOff and looseWant estimate the norms of their errors and of their right values.
	looseOff, looseWant float64
}

// LooseError estimates the relative error of the loose rows together.
func (v Verdict) LooseError() float64 {
	if v.looseOff == 0 {
		return 0
	}
	return v.looseOff / v.looseWant
}

// Fault is a wrong row, counted from 0.
type Fault struct {
	Row  int64
	Kind Kind
	// Error is about the norm of the row's errors, or that of the one cell. Bound is what rounding explains.
	Error, Bound float64
	// Col, Got and Want are set for WrongCell.
	Col       int64
	Got, Want float64
	// FitsFloat32 says that float32's rounding would explain the error.
	FitsFloat32 bool
}

// Kind is the way in which a row is wrong.
type Kind int

// The kinds.
const (
	WrongRow  Kind = iota // It differs by more than rounding explains.
	WrongCell             // So does a known cell of it.
	NotFinite             // It holds NaN or an infinity, which the operands cannot give.
	AllFinite             // It holds neither, though the operands give one.
)

// suspect is a row that is within its bound, but further off than one cell may be.
type suspect struct {
	row    int64
	excess float64
}

// mostSuspects are multiplied out, at the cost of a pass over B for each.
const mostSuspects = 4

// findings is a Verdict in the making.
type findings struct {
	Verdict
	// suspects has the worst first.
	suspects []suspect
}

// judge takes the rows in order, and stops being called once one is wrong.
func (f *findings) judge(row int64, want, got *sums, t blocks.Type, longest int64) {
	p := precisionOf(t)
	switch {
	case want.odd && !got.odd:
		f.Wrong = &Fault{Row: row, Kind: AllFinite}
		return
	case precisionOf(blocks.Float64).mayOverflow(want.size, want.terms), !isFinite(got.size) && p.mayOverflow(want.size, want.terms):
		f.UncheckedRows++
		return
	case !isFinite(got.size) && got.odd:
		f.Wrong = &Fault{Row: row, Kind: NotFinite}
		return
	}
	off, bound := distance(want.probed, got.probed), p.rowBound(want, got, longest)
	if !(off <= bound) || !isFinite(got.size) {
		fits := off <= precisionOf(blocks.Float32).rowBound(want, got, longest) && isFinite(got.size)
		f.Wrong = &Fault{Row: row, Kind: WrongRow, Error: off, Bound: bound, FitsFloat32: fits}
		return
	}
	if f.Tolerance = max(f.Tolerance, bound); p.isLoose(want, got) {
		f.LooseRows++
		f.looseOff, f.looseWant = math.Hypot(f.looseOff, off), math.Hypot(f.looseWant, distance(want.probed, probe{}))
	}
	// Only in float32 is the bound of a whole row so wide that a plainly wrong cell fits in it.
	if meanCell := p.cellBound(want.size/float64(max(1, got.terms)), want.terms); t == blocks.Float32 && off > meanCell/2 {
		f.suspect(suspect{row, off / meanCell})
	}
}

func (f *findings) suspect(s suspect) {
	at, _ := slices.BinarySearchFunc(f.suspects, s, func(a, b suspect) int {
		return cmp.Or(cmp.Compare(b.excess, a.excess), cmp.Compare(a.row, b.row))
	})
	if at < mostSuspects {
		f.suspects = slices.Insert(f.suspects[:min(len(f.suspects), mostSuspects-1)], at, s)
	}
}
