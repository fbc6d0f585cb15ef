package libsvm

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/mtd"
	"github.com/mapmm/mapmm/internal/text/cells"
)

// part is what is read from each row.
type part string

const (
	features part = "features"
	label    part = "label"
	// labelSet is a matrix with a 1 in the column of each of a row's labels.
	labelSet part = "labels"
	weight   part = "weight"
	queryID  part = "qid"
)

// isColumn reports whether the part is one number for each row.
func (p part) isColumn() bool { return p != features && p != labelSet }

// leadingPair is what a line's first field is, if it has a colon.
type leadingPair int

const (
	// byIndent goes by how scikit-learn writes a row with no label: after a blank.
	byIndent leadingPair = iota
	labelAndWeight
	firstFeature
)

// layout is what is known before a pass over the text.
type layout struct {
	part part
	// rows, cols and base may be formats.Unknown.
	rows, cols, base int64
	leading          leadingPair
	// headed says that the first line has the counts of rows, features and labels.
	headed bool
	// mayCountLabel says that cols is SystemDS's, and nonZeros is its hint.
	mayCountLabel bool
	nonZeros      int64
	notes         []string
}

func newLayout(seen sample, meta *mtd.Metadata, opts formats.Options) (y layout, err error) {
	var errs [8]error
	var name, weights, header string
	errs[0] = opts.Allow(Name, "part", "base", "rows", "cols", "weights", "header")
	name, errs[1] = opts.Choice("part", string(features), string(label), string(labelSet), string(weight), string(queryID))
	weights, errs[2] = opts.Choice("weights", "true", "false")
	header, errs[3] = opts.Choice("header", "true", "false")
	y.base, errs[4] = cells.Base(opts)
	y.rows, errs[5] = opts.Count("rows")
	y.cols, errs[6] = opts.Count("cols")
	y.leading, errs[7] = seen.leadingPair(weights)
	if err := cmp.Or(errs[:]...); err != nil {
		return y, err
	}
	if y.part = cmp.Or(part(name), features); y.part == label && (seen.multiLabelled > 0 || y.leading == firstFeature && seen.led > 0) {
		y.part = labelSet
	}
	if y.leading == labelAndWeight && y.part == features {
		y.notes = append(y.notes, "rows start with label:weight")
	}
	if y.part != features {
		y.notes = append(y.notes, "part "+string(y.part))
	}
	if meta != nil && (meta.Format == "" || meta.Format == Name) {
		y.follow(meta, name == "")
	}
	if err := y.readHeader(seen, header); err != nil {
		return y, err
	}
	if y.part.isColumn() {
		y.cols = 1
	}
	return y, nil
}

// declare sets what no option has.
func declare(value *int64, declared int64) {
	if *value == formats.Unknown {
		*value = declared
	}
}

// follow applies SystemDS's metadata. Its columns may count the label, so they hold
// only if no part was asked for.
func (y *layout) follow(meta *mtd.Metadata, whole bool) {
	declare(&y.rows, meta.Rows)
	declare(&y.base, 1)
	if whole && y.cols == formats.Unknown {
		y.cols, y.nonZeros, y.mayCountLabel = meta.Cols, meta.NonZeros, meta.Cols > 0
	}
}

// readHeader applies the first line of the Extreme Classification Repository's
// files, which would also pass for a label and two indices with no values.
func (y *layout) readHeader(seen sample, option string) error {
	switch {
	case option == "" && seen.counts != nil && seen.bare == len(seen.counts)-1 && seen.pairs > 0 && seen.counts[0] >= int64(max(2, seen.rows-1)):
		return fmt.Errorf("its first line could be a row, or the counts of rows, features and labels %v: add header=false or header=true", seen.counts)
	case option != "true":
		return nil
	case seen.counts == nil:
		return errors.New("header=true needs the counts of rows, features and labels on its first line")
	}
	y.headed, y.notes = true, append(y.notes, "shape from the header")
	declare(&y.rows, seen.counts[0])
	declare(&y.base, 0)
	if y.part == labelSet {
		declare(&y.cols, seen.counts[2])
	}
	declare(&y.cols, seen.counts[1])
	return nil
}
