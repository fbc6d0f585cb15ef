package mem

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/mapmm/mapmm/formats"
)

// Dataset is a matrix and what travels beside its rows. None of that enters a
// product of the values, and Vector makes an operand of any of it.
type Dataset struct {
	Values formats.Source
	// Labels and BaseMargins have the same number of values for each row, row after
	// row. Weights and QueryIDs have one for each. Any of them may be empty.
	Labels, Weights, BaseMargins []float64
	QueryIDs                     []int64
}

// Check fails if what travels beside the values does not fit their rows.
func (d Dataset) Check() error {
	if d.Values == nil {
		return errors.New("the values are nil")
	}
	_, err := d.perRow(d.Values.Info())
	return err
}

// sideNames is in the order of perRow.
var sideNames = [...]string{"labels", "weights", "base margins", "query ids"}

// perRow returns how many labels, weights, base margins and query ids a row has.
func (d Dataset) perRow(info formats.Info) (counts [len(sideNames)]int64, err error) {
	// With rows that are inferred, more labels may as well mean empty rows at the end.
	rows, several := info.Rows, [len(sideNames)]bool{!info.InferredRows, false, !info.InferredRows, false}
	for i, length := range [...]int{len(d.Labels), len(d.Weights), len(d.BaseMargins), len(d.QueryIDs)} {
		n := int64(length)
		if counts[i] = n / max(1, rows); n > 0 && (counts[i]*rows != n || counts[i] > 1 && !several[i]) {
			err = cmp.Or(err, fmt.Errorf("%d %s do not go with %d rows", n, sideNames[i], rows))
		}
	}
	return counts, err
}

// appendSides adds all of o but its values.
func (d *Dataset) appendSides(o Dataset) {
	d.Labels, d.Weights = append(d.Labels, o.Labels...), append(d.Weights, o.Weights...)
	d.BaseMargins, d.QueryIDs = append(d.BaseMargins, o.BaseMargins...), append(d.QueryIDs, o.QueryIDs...)
}
