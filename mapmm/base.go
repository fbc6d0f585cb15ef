package mapmm

import (
	"fmt"

	"github.com/mapmm/mapmm/formats"
)

// checkBase refuses a product that fits whether an operand's inner indices start
// at 0 or at 1, if nothing in its file tells which.
func checkBase(a, b formats.Info, inner int64) error {
	for _, side := range []formats.Info{a, transposeInfo(b)} {
		if largest := side.UnsureCols; largest > 0 && largest < inner {
			return fmt.Errorf("%s has no index 0 and none above %d, so it fits an inner dimension of %d whether its indices start at 1 or at 0: "+
				"add base=1 (as LIBSVM and Spark count) or base=0 (as XGBoost and LightGBM do)", side.Name, largest, inner)
		}
	}
	return nil
}
