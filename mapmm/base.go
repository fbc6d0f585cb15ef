package mapmm

import (
	"fmt"

	"github.com/mapmm/mapmm/formats"
)

// checkBase refuses a product that fits whether an operand's inner indices start
// at 0 or at 1, or whichever dimension of a tensor is longer than it seems, if
// nothing in its file tells which.
func checkBase(a, b formats.Info, inner int64) error {
	for _, side := range []formats.Info{a, transposeInfo(b)} {
		if largest := side.UnsureCols; largest > 0 && largest < inner {
			return fmt.Errorf("%s has no index 0 and none above %d, so it fits an inner dimension of %d whether its indices start at 1 or at 0: "+
				"add base=1 (as LIBSVM and Spark count) or base=0 (as XGBoost and LightGBM do)", side.Name, largest, inner)
		}
		if side.ColGroup > 0 && regroups(side.Cols/side.ColGroup, side.ColGroup, inner) {
			return fmt.Errorf("%s unfolds to %d by its largest indices, and tensors of several shapes would fit an inner dimension of %d: give its own with shape=",
				side.Name, side.Cols, inner)
		}
	}
	return nil
}

// regroups reports whether inner may be at least so many groups of a greater length.
func regroups(groups, length, inner int64) bool {
	const mostTries = 1 << 20
	for n := max(1, groups); n <= inner/(length+1); n++ {
		if inner%n == 0 || n-groups > mostTries {
			return true
		}
	}
	return false
}
