package mapmm

import (
	"context"
	"io"
	"slices"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/reblock"
	"github.com/mapmm/mapmm/partition"
)

// stored is the target of one product, and then an operand of the next. It lies in scratch:
// as cells in a spool or, if it is sparse, as blocks in their wire form.
type stored[T blocks.Float] struct {
	header formats.Header
	info   formats.Info

	spool *reblock.Spool[T]

	file formats.ScratchFile
	// splits has stretches of whole blocks, of which the last is still growing.
	splits []partition.Split
}

func (s *stored[T]) Create(h formats.Header, scratch formats.Scratch) (formats.Sink, error) {
	if s.header = h; h.Sparse {
		s.file, s.splits, s.info.Entries = scratch.NewFile(), make([]partition.Split, 1), 0
		return storedEntries[T]{s}, nil
	}
	s.spool = reblock.NewSpool[T](scratch, h.Rows, h.Cols, false)
	return storedCells[T]{s}, nil
}

func (*stored[T]) Commit() error { return nil }

func (*stored[T]) Abort() {}

// isTurned reports whether a vector was made as a row. It is read as a column.
func (s *stored[T]) isTurned() bool { return s.header.Rows != s.info.Rows }

// source follows the commit.
func (s *stored[T]) source() formats.Source {
	if s.header.Sparse {
		return storedEntries[T]{s}
	}
	return storedCells[T]{s}
}

func (s *stored[T]) Info() formats.Info { return s.info }

func (*stored[T]) Verify() error { return nil }

func (s *stored[T]) Close() error {
	switch {
	case s.spool != nil:
		return s.spool.Dense().Close()
	case s.file != nil:
		return s.file.Close()
	}
	return nil
}

type storedCells[T blocks.Float] struct{ *stored[T] }

func (s storedCells[T]) Write(row, col int64, tile blocks.Dense[T]) error {
	return s.spool.Write(row, col, tile)
}

// Prepared implements reblock.PreparedDense.
func (s storedCells[T]) Prepared() reblock.Dense[T] {
	cells := s.spool.Dense().Borrowed()
	if s.isTurned() {
		return cells.T()
	}
	return cells
}

type storedEntries[T blocks.Float] struct{ *stored[T] }

func (storedEntries[T]) Encode(part *formats.Part, entries *blocks.Sparse[T]) {
	part.Streams[0], part.Entries = entries.AppendWire(part.Streams[0]), part.Entries+int64(entries.Len())
}

func (s storedEntries[T]) Append(part *formats.Part) error {
	last := &s.splits[len(s.splits)-1].Span
	n, err := s.file.WriteAt(part.Streams[0], last.To)
	if last.To, s.info.Entries = last.To+int64(n), s.info.Entries+part.Entries; last.Len() >= 2*mib {
		s.splits = append(s.splits, partition.Split{Span: blocks.Range{From: last.To, To: last.To}})
	}
	return err
}

func (s storedEntries[T]) Splits(context.Context, int64) ([]partition.Split, error) {
	return s.splits, nil
}

func (s storedEntries[T]) Scan(_ context.Context, split partition.Split, _ int64, yield func(formats.Batch) error) (formats.Tally, error) {
	var cells formats.Cells
	r, whole := io.NewSectionReader(s.file, split.Span.From, split.Span.Len()), blocks.Whole(s.header.Rows, s.header.Cols)
	return formats.Tally{}, blocks.ReadWires(r, whole, func(entries *blocks.Sparse[float64]) error {
		cells = slices.AppendSeq(cells[:0], entries.Cells())
		for e := 0; s.isTurned() && e < len(cells); e++ {
			cells[e].Row, cells[e].Col = cells[e].Col, 0
		}
		return yield(cells)
	})
}

func (s storedEntries[T]) Finish(formats.Tally) (formats.Info, error) { return s.info, nil }
