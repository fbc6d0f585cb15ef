package mapmm

import (
	"bufio"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/reblock"
	"github.com/mapmm/mapmm/partition"
)

// intermediate is the target of one product, and then an operand of the next. It lies in scratch.
type intermediate interface {
	formats.Target
	// source follows the commit. info describes the product but for its type and its entries.
	source(info formats.Info) formats.Source
	Close() error
}

func newIntermediate(t blocks.Type, scratch formats.Scratch) intermediate {
	if t == blocks.Float32 {
		return &stored[float32]{file: scratch.NewFile(), scratch: scratch}
	}
	return &stored[float64]{file: scratch.NewFile(), scratch: scratch}
}

// stored is an intermediate of cells in a spool or, if it is sparse, of blocks in their wire form.
type stored[T blocks.Float] struct {
	scratch formats.Scratch
	header  formats.Header
	info    formats.Info

	spool *reblock.Spool[T]

	file    formats.ScratchFile
	entries int64
	// splits has stretches of whole blocks, of which the last is still growing.
	splits []partition.Split
}

func (s *stored[T]) Create(h formats.Header, _ formats.Scratch) (formats.Sink, error) {
	if s.header = h; h.Sparse {
		s.splits = make([]partition.Split, 1)
		return storedEntries[T]{s}, nil
	}
	s.spool = reblock.NewSpool[T](s.scratch, h.Rows, h.Cols, false)
	return storedCells[T]{s}, nil
}

func (*stored[T]) Commit() error { return nil }

func (*stored[T]) Abort() {}

// isTurned reports whether a vector was made as a row. It is read as a column.
func (s *stored[T]) isTurned() bool { return s.header.Rows != s.info.Rows }

func (s *stored[T]) source(info formats.Info) formats.Source {
	s.info = info
	if s.info.Type, s.info.Entries = blocks.TypeOf[T](), s.entries; s.header.Sparse {
		return storedEntries[T]{s}
	}
	s.info.ColMajor = s.isTurned()
	return storedCells[T]{s}
}

func (s *stored[T]) Info() formats.Info { return s.info }

func (*stored[T]) Verify() error { return nil }

func (s *stored[T]) Close() error {
	if s.spool != nil {
		return errors.Join(s.spool.Dense().Close(), s.file.Close())
	}
	return s.file.Close()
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
	if last.To, s.entries = last.To+int64(n), s.entries+part.Entries; last.Len() >= 2*mib {
		s.splits = append(s.splits, partition.Split{Span: blocks.Range{From: last.To, To: last.To}})
	}
	return err
}

func (s storedEntries[T]) Splits(context.Context, int64) ([]partition.Split, error) {
	return s.splits, nil
}

func (s storedEntries[T]) Scan(_ context.Context, split partition.Split, _ int64, yield func(formats.Batch) error) (formats.Tally, error) {
	r := bufio.NewReaderSize(io.NewSectionReader(s.file, split.Span.From, split.Span.Len()), 64*kib)
	var entries blocks.Sparse[float64]
	var cells formats.Cells
	for {
		err := entries.ReadWire(r, blocks.Whole(s.header.Rows, s.header.Cols))
		if errors.Is(err, io.EOF) {
			return formats.Tally{}, nil
		}
		if err == nil {
			cells = slices.AppendSeq(cells[:0], entries.Cells())
			for e := 0; s.isTurned() && e < len(cells); e++ {
				cells[e].Row, cells[e].Col = cells[e].Col, 0
			}
			err = yield(cells)
		}
		if err != nil {
			return formats.Tally{}, err
		}
	}
}

func (s storedEntries[T]) Finish(formats.Tally) (formats.Info, error) { return s.info, nil }
