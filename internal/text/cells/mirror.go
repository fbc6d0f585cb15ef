package cells

import (
	"slices"

	"github.com/mapmm/mapmm/formats"
)

// Mirror returns, in storage, the listed cells and their mirror images. Each image
// comes right after its entry, so that the order does not depend on where batches end.
func Mirror(storage, listed formats.Cells, negate bool) formats.Cells {
	both := slices.Grow(storage[:0], 2*len(listed))
	for _, cell := range listed {
		both = append(both, cell)
		if cell.Row != cell.Col {
			if cell.Row, cell.Col = cell.Col, cell.Row; negate {
				cell.Val = -cell.Val
			}
			both = append(both, cell)
		}
	}
	return both
}
