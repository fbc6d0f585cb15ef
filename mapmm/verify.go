package mapmm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/freivalds"
	"github.com/mapmm/mapmm/internal/saturate"
)

// Verifying is the last stage of Verify.
const Verifying Stage = "verifying"

// Verification is what Verify found, in the rows up to any wrong one.
type Verification struct {
	// A, B and C say how the matrices were read, before any transpose.
	A, B, C formats.Info
	// Type is the one whose rounding was allowed for.
	Type blocks.Type
	// Tolerance is the largest rounding bound of a row. A row with one cell that is
	// off by three times as much cannot pass.
	Tolerance float64
	// UncheckedRows and UncheckedCols count those of C whose values were not checked,
	// because the operands make them NaN or infinite, or may overflow.
	UncheckedRows, UncheckedCols int64
	// LooseRows counts the rows whose sums are so long that rounding could explain a tenth of
	// their values, so that passing says little. LooseError estimates the norm of their
	// differences from the product, as a share of its norm there.
	LooseRows  int64
	LooseError float64
}

// WrongError says that a matrix is not the product that it should be.
type WrongError struct {
	// Row is the first that was seen to be wrong, counted from 0. Col is the first
	// wrong cell in it, or formats.Unknown.
	Row, Col int64
	// FitsFloat32 says that float32's rounding would explain this error.
	FitsFloat32 bool
	message     string
}

func (e *WrongError) Error() string { return e.message }

// Verify checks that c is a × b, but for rounding in any order of additions, in about
// the time that it takes to read them. If it is not, the error is a *WrongError, and
// the Verification is valid too. The seed picks the random vectors, so it should be random.
//
// Of opts it uses Threads, Memory, Scratch, Progress, Executor, which only reads, and
// Type, whose rounding it allows for. That is by default c's type or, if c's format
// records none, the type that Multiply would give.
func Verify(ctx context.Context, a, b, c Operand, seed uint64, opts Options) (Verification, error) {
	s, valueType, err := begin(opts, a, b)
	if err == nil {
		_, _, err = begin(opts, c, c)
	}
	if err != nil {
		return Verification{}, err
	}
	if info := c.source.Info(); !info.Untyped {
		valueType = cmp.Or(opts.Type, info.Type)
	}
	var inputs [3]*input[float64]
	for i, operand := range []Operand{a, b, c} {
		var closeInput func()
		if inputs[i], closeInput, err = openInput[float64](ctx, s, operand); err != nil {
			return Verification{}, err
		}
		defer closeInput()
	}
	claim := claim{operands: newOperands[float64](a, b), c: inputs[2], transposedC: c.transposed}
	claim.a, claim.b = inputs[0], inputs[1]
	if err := claim.load(ctx, s); err != nil {
		return Verification{}, err
	}

	var bytes int64
	for _, in := range inputs {
		bytes = saturate.Add(bytes, storedBytes(in.info, in.info.Type))
	}
	product := freivalds.Product{A: checked(claim.a), B: checked(claim.b), C: checked(claim.c), Type: valueType}
	verdict, err := freivalds.Check(ctx, product, seed, freivalds.Resources{
		Threads: s.copyThreads(), Memory: s.budget.Work / 2, Progress: s.progress.stage(Verifying, "", bytes),
	})
	// A file that has changed is the cause of any other failure, and of a wrong row.
	if err := cmp.Or(ctx.Err(), claim.verify(), c.source.Verify(), err); err != nil {
		return Verification{}, err
	}
	return Verification{
		A: claim.a.info, B: claim.b.info, C: claim.c.info, Type: valueType,
		Tolerance: verdict.Tolerance, UncheckedRows: verdict.UncheckedRows, UncheckedCols: verdict.UncheckedCols,
		LooseRows: verdict.LooseRows, LooseError: verdict.LooseError(),
	}, claim.explain(verdict.Wrong, valueType)
}

func checked(in *input[float64]) freivalds.Matrix {
	view := in.view()
	return freivalds.Matrix{Rows: view.Rows, Cols: view.Cols, Sparse: in.sparse, Dense: in.dense, ColMajor: view.ColMajor && !view.Sparse}
}

// claim is two operands and what is said to be their product.
type claim struct {
	*operands[float64]
	c           *input[float64]
	transposedC bool
}

// load reads each matrix by rows, and refuses shapes that do not fit as soon as they are known.
func (c *claim) load(ctx context.Context, s *session) error {
	if err := c.refuseEarly(ctx); err != nil {
		return err
	}
	for _, in := range []*input[float64]{c.a, c.b, c.c} {
		if err := c.checkShapes(); err != nil {
			return err
		}
		if err := in.load(ctx, s, in == c.a && c.refA.Transposed || in == c.b && c.refB.Transposed || in == c.c && c.turnsC()); err != nil {
			return err
		}
	}
	return c.checkShapes()
}

// turnsC reports whether C is to be transposed. A vector is given as a column, and
// text has a vector times a matrix as one.
func (c *claim) turnsC() bool {
	a, _ := c.infos()
	switch info := c.c.info; {
	case c.c.held != nil:
		return c.c.transposed
	case info.Vector, a.Vector && info.Cols == 1:
		return a.Rows == 1
	}
	return c.transposedC
}

// checkShapes lets a dimension that was inferred from the largest index widen.
func (c *claim) checkShapes() error {
	a, b := c.infos()
	if !shapeKnown(a) || !shapeKnown(b) {
		return nil
	}
	if _, err := conform(a, b); err != nil || !shapeKnown(c.c.info) {
		return err
	}
	fits := func(result formats.Info) bool {
		_, rows := innerOf(transposeInfo(a), result)
		_, cols := innerOf(result, transposeInfo(b))
		return rows && cols
	}
	result := oriented(c.c.info, c.turnsC())
	if fits(result) {
		return nil
	}
	message := fmt.Sprintf("%s (%s) cannot be the product of %s and %s, which is %d × %d", result.Name, shapeText(result), a.Name, b.Name, a.Rows, b.Cols)
	if result.ShapeHint != "" {
		message += "; in " + result.Name + ", " + result.ShapeHint
	}
	if fits(transposeInfo(result)) {
		message += "; its transpose would fit"
	}
	return errors.New(message)
}

// explain returns nil for no fault.
func (c *claim) explain(fault *freivalds.Fault, t blocks.Type) error {
	if fault == nil {
		return nil
	}
	wrong := &WrongError{Row: fault.Row, Col: formats.Unknown, FitsFloat32: fault.FitsFloat32}
	var how string
	switch fault.Kind {
	case freivalds.WrongRow:
		how = fmt.Sprintf("it is off by about %.2g, and rounding in %s explains at most %.2g", fault.Error, t, fault.Bound)
	case freivalds.WrongCell:
		digits := func(v float64) string { return strconv.FormatFloat(v, 'g', -1, 8*int(t.Size())) }
		wrong.Col = fault.Col
		how = fmt.Sprintf("column %d holds %s and should hold %s, give or take %.2g for rounding in %s", fault.Col, digits(fault.Got), digits(fault.Want), fault.Bound, t)
	case freivalds.NotFinite:
		how = "it holds NaN or an infinity, which the operands cannot give there"
	case freivalds.AllFinite:
		how = "it is all finite, but the operands give NaN or an infinity there"
	}
	wrong.message = fmt.Sprintf("row %d of %s, counting from 0, is wrong: %s", fault.Row, c.c.info.Name, how)
	return wrong
}
