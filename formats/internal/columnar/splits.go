package columnar

import (
	"context"
	"runtime"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/internal/parallel"
	"github.com/mapmm/mapmm/partition"
)

// chunker returns the n-th of some chunks in a group.
type chunker func(group, n int) Chunk

// eachChunk visits so many chunks of each group, in parallel, with their number in the file's order.
// It is for looks at their metadata, which no share of the memory cap is kept for.
func (s *source) eachChunk(ctx context.Context, count int, chunk chunker, visit func(i int, c Chunk) error) error {
	const mostThreads = 8
	return parallel.For(ctx, min(runtime.GOMAXPROCS(0), mostThreads), s.groups()*count, func(_ context.Context, _, i int) error {
		return visit(i, chunk(i/count, i%count))
	})
}

func (s *source) cellsOf(c Chunk) int64 { return s.rowsOf(c.Group).Len() * c.Width }

// cutChunks returns the Cuts of each chunk that has well over size bytes, at eight to a cell.
func (s *source) cutChunks(ctx context.Context, count int, chunk chunker, size int64) ([][]int64, error) {
	cuts := make([][]int64, s.groups()*count)
	return cuts, s.eachChunk(ctx, count, chunk, func(i int, c Chunk) (err error) {
		if s.cellsOf(c) <= size/8*3/2 {
			return nil
		}
		if cuts[i], err = s.file.Cuts(c, size); err != nil {
			return s.named(s.inChunk(c, err))
		}
		return nil
	})
}

// splits counts the cells of chunks as if they followed each other. It joins small ones and cuts large ones.
func (s *source) splits(ctx context.Context, count int, chunk chunker, size int64) (splits []partition.Split, _ error) {
	cuts, err := s.cutChunks(ctx, count, chunk, size)
	if err != nil {
		return nil, err
	}
	var from, start int64
	cutAt := func(cell int64) {
		if cell > from {
			splits, from = append(splits, partition.Split{Span: blocks.Range{From: from, To: cell}}), cell
		}
	}
	for i := range cuts {
		for _, cut := range cuts[i] {
			cutAt(start + cut)
		}
		if start += s.cellsOf(chunk(i/count, i%count)); len(cuts[i]) > 0 || start-from >= size/8 {
			cutAt(start)
		}
	}
	cutAt(start)
	return splits, nil
}
