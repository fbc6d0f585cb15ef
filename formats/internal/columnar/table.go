package columnar

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/internal/columns"
	"github.com/mapmm/mapmm/internal/saturate"
	"github.com/mapmm/mapmm/internal/storage"
)

// table is a dense matrix of several columns, or of one column of lists.
// Its splits count cells in the file's order: by group, then column, then row.
type table struct {
	*source
	chosen columns.Selection
	isList bool
	// width is the cells that each of the chosen columns has in a row.
	width int64
}

func openTable(s *source, leader *table) (formats.Source, error) {
	if err := s.opts.Allow(s.format.Name, append([]string{"layout"}, columns.OptionNames...)...); err != nil {
		return nil, err
	}
	t := &table{source: s, width: 1}
	if err := t.choose(); err != nil {
		return nil, err
	}
	t.info.Notes, t.info.ShapeHint = t.chosen.Notes(), t.chosen.ShapeHint()
	if t.isList {
		if err := t.measure(leader); err != nil {
			return nil, err
		}
		t.info.Notes = slices.Insert(t.info.Notes, 0, "rows from the lists of column "+t.quoted(t.chosen.Values[0]))
	} else if _, named := t.cellsByName(); named {
		t.info.ShapeHint = "its columns are named like cells, so add layout=cells if they are"
	}
	t.info.Rows, t.info.Cols = t.rows(), t.width*int64(len(t.chosen.Values))
	t.info.Type, t.info.ColMajor = t.valueType(t.chosen.Values...), !t.isList
	if saturate.Mul(t.info.Rows, t.info.Cols) > blocks.MaxDimension {
		return nil, fmt.Errorf("it claims %d x %d cells, above the limit of 2^62", t.info.Rows, t.info.Cols)
	}
	if placed := t.place(); placed != nil {
		return placed, nil
	}
	return t, nil
}

// choose settles which columns are the matrix.
func (t *table) choose() (err error) {
	numeric := Column.isScalarNumber
	if t.opts["columns"] == "" {
		hasScalars := slices.ContainsFunc(t.described(numeric), func(c columns.Column) bool { return c.Numeric && !c.IsID() })
		isFloatList := func(c Column) bool { return c.List && c.Element.Kind == Float }
		advised := slices.IndexFunc(t.columns, func(c Column) bool { return c.Advice != "" })
		switch {
		case slices.ContainsFunc(t.columns, isFloatList):
			numeric = isFloatList
		case advised >= 0:
			return fmt.Errorf("column %s %s, or leave it out with columns=", t.quoted(advised), t.columns[advised].Advice)
		case !hasScalars:
			// Quantized embeddings are lists of integers.
			numeric = func(c Column) bool { return c.Element.IsNumber() }
		}
	}
	if t.chosen, err = t.rules.Select(t.described(numeric)); err != nil {
		return err
	}
	for _, i := range t.chosen.Values {
		switch c := t.columns[i]; {
		case c.Advice != "":
			return fmt.Errorf("column %s %s", t.quoted(i), c.Advice)
		case !c.Element.IsNumber():
			return fmt.Errorf("column %s holds neither numbers nor lists of numbers", t.quoted(i))
		case c.List && len(t.chosen.Values) > 1:
			return fmt.Errorf("a column of lists is a whole matrix, so pick one of %s with columns=", t.names())
		}
		t.isList = t.columns[i].List
	}
	if label := t.chosen.Label; label != columns.None && (t.columns[label].List || t.columns[label].Element.Kind == Other) {
		if t.chosen.Label = columns.None; t.opts["id"] != "" {
			return fmt.Errorf("column %s cannot be ids, which are text, numbers, UUIDs, dates or timestamps", t.quoted(label))
		}
	}
	return nil
}

// names lists the first few of the chosen columns.
func (t *table) names() string {
	const most = 8
	var names []string
	for _, i := range t.chosen.Values[:min(most, len(t.chosen.Values))] {
		names = append(names, t.quoted(i))
	}
	if more := len(t.chosen.Values) - most; more > 0 {
		names = append(names, fmt.Sprint("and ", more, " more"))
	}
	return strings.Join(names, ", ")
}

// chunk returns the n-th of the chosen columns in a group.
func (t *table) chunk(group, n int) Chunk {
	return Chunk{Group: group, Column: t.chosen.Values[n], Width: t.width}
}

// measure takes the width from the first list that has cells.
func (t *table) measure(leader *table) error {
	if leader != nil {
		t.width = leader.width
		return nil
	}
	empties := false
	for group := range t.groups() {
		for length, err := range t.file.Lengths(t.chunk(group, 0), Unshared()) {
			if err != nil {
				return t.inChunk(t.chunk(group, 0), err)
			}
			if t.width, empties = length, empties || length == 0; length > 0 {
				return nil
			}
		}
	}
	if t.width = 0; !empties && t.rows() > 0 {
		return fmt.Errorf("every list of column %s is null, so the width is unknown", t.quoted(t.chosen.Values[0]))
	}
	return nil
}

// ragged names the first row of a chunk whose list has another length than the first of all.
func (t *table) ragged(c Chunk, m *Memory) error {
	rows := t.rowsOf(c.Group)
	row := rows.From
	for length, err := range t.file.Lengths(c, m) {
		if row++; err != nil {
			return t.inChunk(c, err)
		}
		if length != t.width && length != NullList {
			return fmt.Errorf("row %d of column %s has a list of %d, where others have %d: all must have one length", row, t.quoted(c.Column), length, t.width)
		}
	}
	return t.inChunk(c, fmt.Errorf("it has %d lists for %d rows", row-rows.From, rows.Len()))
}

func (t *table) Finish(total formats.Tally) (formats.Info, error) {
	info := t.info
	info.Notes = slices.Concat(info.Notes, t.rules.MissingNotes(total.Missing))
	return info, nil
}

// FinishParts implements formats.Leader.
func (t *table) FinishParts(total formats.Tally) (formats.Info, error) { return t.Finish(total) }

// OpenPart implements formats.Leader.
func (t *table) OpenPart(in *storage.Input) (formats.Source, error) {
	opened, err := open(in, t.opts, t.format, t)
	if err != nil {
		return nil, err
	}
	part, isTable := opened.(interface{ asTable() *table })
	if !isTable {
		return nil, fmt.Errorf("%s holds cells, and %s does not", in.Name(), t.Name())
	}
	p := part.asTable()
	if p.isList != t.isList || !slices.EqualFunc(p.chosen.Values, t.chosen.Values, func(i, j int) bool { return p.columns[i].Name == t.columns[j].Name }) {
		return nil, fmt.Errorf("%s has the columns %s, but %s has %s: name those to read with columns=", p.Name(), p.names(), t.Name(), t.names())
	}
	return opened, nil
}

func (t *table) asTable() *table { return t }

// Labels implements formats.Labeled.
func (t *table) Labels(ctx context.Context) formats.Labels {
	labels := t.chosen.Labels(func(yield func([]byte, error) bool) {
		if err := t.eachName(ctx, t.chosen.Label, yield); err != nil {
			yield(nil, t.named(err))
		}
	})
	if t.isList {
		labels.Cols = nil
	}
	return labels
}
