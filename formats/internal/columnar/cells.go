package columnar

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/partition"
)

// CellsShape is what a file of cells may declare. Each field may be formats.Unknown.
type CellsShape struct {
	Rows int64 `json:"rows"`
	Cols int64 `json:"cols"`
	// Base is the first index.
	Base int64 `json:"base"`
}

// cells is a sparse matrix in which each row of the file is an entry. Its splits count those.
type cells struct {
	*source
	// ijv is the columns of the row index, the column index and the value.
	ijv   [3]int
	shape CellsShape
}

func openCells(s *source) (formats.Source, error) {
	if err := s.opts.Allow(s.format.Name+" with layout=cells", "layout", "columns", "missing", "rows", "cols", "base"); err != nil {
		return nil, err
	}
	c := &cells{source: s}
	if err := cmp.Or(c.choose(), c.declare()); err != nil {
		return nil, err
	}
	c.info.Rows, c.info.InferredRows = c.shape.Rows, c.shape.Rows == formats.Unknown
	c.info.Cols, c.info.InferredCols = c.shape.Cols, c.shape.Cols == formats.Unknown
	c.info.Sparse, c.info.Indexed, c.info.Type = true, true, c.valueType(c.ijv[2])
	// The count is only a claim so far, and runs of equal values take no room.
	c.info.Entries = min(c.rows(), 8*c.Size())
	c.info.Notes = []string{fmt.Sprintf("cells from columns %s, %s and %s", c.quoted(c.ijv[0]), c.quoted(c.ijv[1]), c.quoted(c.ijv[2]))}
	return c, nil
}

// cellsByName finds columns that are named as those of cells commonly are.
func (s *source) cellsByName() (ijv [3]int, found bool) {
	for n, names := range [3][]string{{"i", "row"}, {"j", "col", "column"}, {"v", "val", "value", "data", "x"}} {
		if ijv[n] = slices.IndexFunc(s.columns, func(c Column) bool { return slices.Contains(names, strings.ToLower(c.Name)) }); ijv[n] < 0 {
			return ijv, false
		}
	}
	return ijv, true
}

// choose takes the columns that columns= lists, else those with the usual names, else the only three numbers.
func (c *cells) choose() error {
	var three []int
	described := c.described(Column.isScalarNumber)
	if ijv, named := c.cellsByName(); c.opts["columns"] != "" {
		chosen, err := c.rules.Select(described)
		if three = chosen.Values; err != nil {
			return err
		}
	} else if named {
		three = ijv[:]
	} else {
		for i, column := range described {
			if column.Numeric && !column.Index {
				three = append(three, i)
			}
		}
	}
	if len(three) != len(c.ijv) {
		return errors.New("cells are three columns, of the row, the column and the value: name them in that order with columns=")
	}
	for _, i := range three {
		if !described[i].Numeric {
			return fmt.Errorf("column %s of the cells does not hold numbers", c.quoted(i))
		}
	}
	c.ijv = [3]int(three)
	return nil
}

// declare takes each of the shape and the base from its option, else from the metadata.
func (c *cells) declare() error {
	c.shape = CellsShape{formats.Unknown, formats.Unknown, formats.Unknown}
	if stored := c.file.Schema().Metadata[CellsKey]; stored != "" {
		err := json.Unmarshal([]byte(stored), &c.shape)
		if err != nil || min(c.shape.Rows, c.shape.Cols, c.shape.Base) < formats.Unknown || max(c.shape.Rows, c.shape.Cols) > blocks.MaxDimension {
			return fmt.Errorf("its metadata %q is damaged", CellsKey)
		}
	}
	for i, field := range []*int64{&c.shape.Rows, &c.shape.Cols, &c.shape.Base} {
		given, err := c.opts.Count([]string{"rows", "cols", "base"}[i])
		if err != nil {
			return err
		}
		if given != formats.Unknown {
			*field = given
		}
	}
	if c.shape.Base > 1 {
		return fmt.Errorf("base=%d must be 0 or 1", c.shape.Base)
	}
	return nil
}

func (c *cells) Splits(ctx context.Context, size int64) ([]partition.Split, error) {
	splits, err := c.splits(ctx, 1, func(group, _ int) Chunk { return c.chunk(group, 2) }, size)
	if err != nil || c.shape.Base != formats.Unknown {
		return splits, err
	}
	zeroBased, err := c.hasZero(ctx)
	for i := range splits {
		splits[i].Survey.ZeroBased = zeroBased
	}
	return splits, c.named(err)
}

// chunk returns the n-th of the three columns in a group.
func (c *cells) chunk(group, n int) Chunk { return Chunk{Group: group, Column: c.ijv[n], Width: 1} }

func (c *cells) Finish(total formats.Tally) (formats.Info, error) {
	info := c.info.Counted(total)
	info.Notes = slices.Concat(info.Notes, []string{fmt.Sprint(total.Survey.Base(c.shape.Base), "-based")}, c.rules.MissingNotes(total.Missing))
	return info, nil
}

// FinishParts implements formats.Leader.
func (c *cells) FinishParts(total formats.Tally) (formats.Info, error) { return c.Finish(total) }

// OpenPart implements formats.Leader.
func (c *cells) OpenPart(in *storage.Input) (formats.Source, error) {
	opened, err := Open(in, c.opts, c.format)
	if err != nil {
		return nil, err
	}
	part, isCells := opened.(*cells)
	if !isCells || part.shape != c.shape || !slices.Equal(part.info.Notes, c.info.Notes) {
		return nil, fmt.Errorf("%s does not have the columns and the shape of the cells in %s", in.Name(), c.Name())
	}
	return part, nil
}

// Reconcile implements formats.Reconciler: a 0 in any part makes all 0-based.
func (c *cells) Reconcile(splits []partition.Split) error {
	partition.JoinSurveys(splits)
	return nil
}
