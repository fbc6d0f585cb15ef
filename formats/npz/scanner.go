package npz

import (
	"context"
	"fmt"
	"slices"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/internal/ndarray"
	"github.com/mapmm/mapmm/partition"
)

const (
	// batchCells keeps a batch, and the arrays that it is made from, in the cache.
	batchCells = 8 << 10
	// streamMemory is what the chunks of all streams of a scan take together.
	streamMemory = 1 << 20
)

// layout is one way to lay a matrix out in arrays.
type layout interface {
	// units counts what splits are made of, such as entries or rows.
	units() int64
	// members lists the arrays that a scan opens, as often as it does so.
	members() []*member
	// decode yields the cells of some units, reading each array in ascending order.
	decode(s *scan, arrays []*ndarray.Array, span blocks.Range) error
}

// scanner is the formats.Scanner of any layout.
type scanner struct {
	ndarray.Source
	layout layout
}

func allStored(members []*member) bool {
	return !slices.ContainsFunc(members, func(m *member) bool { return !m.stored() })
}

func newScanner(source ndarray.Source, l layout) *scanner {
	if !allStored(l.members()) {
		source.About.Notes = append(source.About.Notes, "deflated")
	}
	return &scanner{source, l}
}

func (s *scanner) Splits(_ context.Context, size int64) ([]partition.Split, error) {
	all := blocks.Range{To: s.layout.units()}
	// Deflate can only be read from its start.
	if !allStored(s.layout.members()) || all.Len() == 0 {
		return []partition.Split{{Span: all}}, nil
	}
	count := blocks.Range{To: s.Input.Size()}.Count(max(1, size))
	return partition.Splits(all, all.Count(count)), nil
}

func (s *scanner) Scan(ctx context.Context, split partition.Split, _ int64, yield func(formats.Batch) error) (formats.Tally, error) {
	members := s.layout.members()
	var arrays []*ndarray.Array
	var streams []*stream
	for _, m := range members {
		if m.stored() {
			arrays = append(arrays, &m.Array)
			continue
		}
		stream := startStream(m, max(minChunk, streamMemory/chunksAhead/int64(len(members))))
		defer stream.stop()
		arrays, streams = append(arrays, stream.array()), append(streams, stream)
	}
	run := &scan{ctx: ctx, yield: yield}
	if err := s.layout.decode(run, arrays, split.Span); err != nil {
		return formats.Tally{}, err
	}
	for _, stream := range streams {
		if err := stream.finish(); err != nil {
			return formats.Tally{}, err
		}
	}
	return run.tally, nil
}

func (s *scanner) Finish(total formats.Tally) (formats.Info, error) {
	info := s.About
	info.Entries = total.Records
	return info, nil
}

// scan hands on the batches of one split, and tallies them.
type scan struct {
	ctx   context.Context
	yield func(formats.Batch) error
	tally formats.Tally
}

func (s *scan) emit(batch formats.Batch, rows, cols int64) error {
	if err := s.ctx.Err(); err != nil || batch.Len() == 0 {
		return err
	}
	s.tally = s.tally.Add(formats.Tally{Records: int64(batch.Len()), Rows: rows, Cols: cols})
	return s.yield(batch)
}

func (s *scan) emitCells(cells formats.Cells) error {
	var row, col int64
	for i := range cells {
		row, col = max(row, cells[i].Row), max(col, cells[i].Col)
	}
	return s.emit(cells, row+1, col+1)
}

// readIndices reads indices, and checks that they are below bound.
func readIndices(a *ndarray.Array, at int64, dst []int64, bound int64) error {
	if err := a.ReadInt64(at, dst); err != nil {
		return err
	}
	for i, index := range dst {
		if uint64(index) >= uint64(bound) {
			return outside(a, at+int64(i), index, bound)
		}
	}
	return nil
}

func outside(a *ndarray.Array, position, index, bound int64) error {
	return fmt.Errorf("%s has index %d at position %d, outside a dimension of %d", a.Name, index, position, bound)
}
