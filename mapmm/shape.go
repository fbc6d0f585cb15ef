package mapmm

import (
	"fmt"
	"strings"

	"github.com/mapmm/mapmm/formats"
)

// ShapeError says that the inner dimensions of a product differ.
type ShapeError struct {
	// A and B describe the operands as they would be multiplied.
	A, B formats.Info
	// TransposeA and TransposeB say which change, if any, would make them fit.
	// If both are set, both are needed.
	TransposeA, TransposeB bool
}

func (e *ShapeError) Error() string {
	message := fmt.Sprintf("cannot multiply %s (%s) by %s (%s): the inner dimensions are %d and %d",
		e.A.Name, shapeText(e.A), e.B.Name, shapeText(e.B), e.A.Cols, e.B.Rows)
	for _, info := range []formats.Info{e.A, e.B} {
		if hint := "; in " + info.Name + ", " + info.ShapeHint; info.ShapeHint != "" && !strings.HasSuffix(message, hint) {
			message += hint
		}
	}
	switch {
	case e.TransposeA && e.TransposeB:
		message += "; transposing both would fit"
	case e.TransposeA:
		message += "; transposing the first would fit"
	case e.TransposeB:
		message += "; transposing the second would fit"
	}
	return message
}

func shapeText(info formats.Info) string {
	if info.Vector {
		return fmt.Sprintf("a vector of %d", info.Rows*info.Cols)
	}
	return fmt.Sprintf("%d × %d", info.Rows, info.Cols)
}

// conform returns the inner dimension of a × b. One that was inferred from the
// largest index widens to match the other.
func conform(a, b formats.Info) (int64, error) {
	if inner, ok := innerOf(a, b); ok {
		return inner, checkBase(a, b, inner)
	}
	fits := func(turnA, turnB bool) bool {
		if (turnA && a.Vector) || (turnB && b.Vector) {
			return false
		}
		_, ok := innerOf(oriented(a, turnA), oriented(b, turnB))
		return ok
	}
	err := &ShapeError{A: a, B: b}
	switch {
	case fits(true, false):
		err.TransposeA = true
	case fits(false, true):
		err.TransposeB = true
	case fits(true, true):
		err.TransposeA, err.TransposeB = true, true
	}
	return 0, err
}

func innerOf(a, b formats.Info) (int64, bool) {
	inner := max(a.Cols, b.Rows)
	return inner, (a.Cols == inner || a.InferredCols) && (b.Rows == inner || b.InferredRows)
}

func oriented(info formats.Info, transposed bool) formats.Info {
	if transposed {
		return transposeInfo(info)
	}
	return info
}
