package npz

import (
	"io"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats/internal/ndarray"
	"github.com/mapmm/mapmm/internal/memory"
)

const (
	// A matrix is written as COO if it has more than fewRows rows, and more
	// than rowsPerEntry for each entry: time and size follow the entries.
	fewRows      = 1 << 24
	rowsPerEntry = 8

	// copySize is what one thread moves at a time from scratch to the output.
	copySize = 256 << 10
	// maxCopiers is enough to saturate a file, and bounds the memory.
	maxCopiers = 4
)

func (w *writer) Commit() error {
	h := w.header
	entries := w.valueSum.size / h.Type.Size()
	format, columnName, rowName, rowType, fillRows := "csr", "indices", "indptr", indexType(entries), w.fillPointers
	if h.Rows > fewRows && (h.Rows-1)/rowsPerEntry >= entries {
		format, columnName, rowName, rowType, fillRows = "coo", "col", "row", indexType(h.Rows), w.fillRows
	}
	if err := w.zip.seal("data", ndarray.FloatOf(h.Type), w.valueSum); err != nil {
		return err
	}
	columnStart := w.zip.start(columnName, indexType(h.Cols))
	if err := w.zip.seal(columnName, indexType(h.Cols), w.columnSum); err != nil {
		return err
	}

	var group errgroup.Group
	rows := &indexWriter{out: w.out, start: w.zip.start(rowName, rowType), dtype: rowType}
	group.Go(func() error { return fillRows(rows) })
	columns := blocks.Range{To: w.columnSum.size}
	for share := range columns.Steps(max(copySize, columns.Count(int64(min(maxCopiers, runtime.GOMAXPROCS(0)))))) {
		group.Go(func() error { return w.copyColumns(share, columnStart) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	w.closeScratch()

	if err := w.zip.seal(rowName, rowType, rows.sum); err != nil {
		return err
	}
	if err := w.describe(format); err != nil {
		return err
	}
	return w.out.Commit(nil)
}

// describe ends the archive with the matrix's format and shape.
func (w *writer) describe(format string) error {
	word := ndarray.FormatHeader(ndarray.DType{Kind: ndarray.Bytes, Size: int64(len(format))}, nil)
	if err := w.zip.add("format", append(word, format...), checksum{}); err != nil {
		return err
	}
	long := ndarray.DType{Kind: ndarray.Int, Size: 8}
	shape := appendIndices(ndarray.FormatHeader(long, ndarray.Shape{2}), long, []int64{w.header.Rows, w.header.Cols})
	if err := w.zip.add("shape", shape, checksum{}); err != nil {
		return err
	}
	return w.zip.close()
}

func (w *writer) copyColumns(share blocks.Range, start int64) error {
	buffer := make([]byte, min(copySize, share.Len()))
	for step := range share.Steps(copySize) {
		if _, err := w.columns.ReadAt(buffer[:step.Len()], step.From); err != nil {
			return err
		}
		if _, err := w.out.WriteAt(buffer[:step.Len()], start+step.From); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) eachRun(visit func(run)) error {
	all := blocks.Range{To: w.runBytes / runSize}
	buffer := make([]run, min(batchCells, all.Len()))
	for step := range all.Steps(batchCells) {
		runs := buffer[:step.Len()]
		if _, err := w.runs.ReadAt(memory.Bytes(runs), step.From*runSize); err != nil {
			return err
		}
		for _, r := range runs {
			visit(r)
		}
	}
	return nil
}

// fillPointers writes where each row starts, and where the last one ends.
func (w *writer) fillPointers(dst *indexWriter) error {
	var rows, entries int64
	err := w.eachRun(func(r run) {
		dst.repeat(entries, r.row+1-rows)
		rows, entries = r.row+1, entries+r.entries
	})
	if err != nil {
		return err
	}
	dst.repeat(entries, w.header.Rows+1-rows)
	return dst.flush()
}

// fillRows writes the row of each entry.
func (w *writer) fillRows(dst *indexWriter) error {
	if err := w.eachRun(func(r run) { dst.repeat(r.row, r.entries) }); err != nil {
		return err
	}
	return dst.flush()
}

// indexWriter buffers an array of indices, and keeps its first error.
type indexWriter struct {
	out   io.WriterAt
	start int64
	dtype ndarray.DType

	pending []int64
	encoded []byte
	sum     checksum
	err     error
}

func (w *indexWriter) repeat(index, times int64) {
	for ; times > 0 && w.err == nil; times-- {
		if w.pending = append(w.pending, index); len(w.pending) == copySize/8 {
			w.err = w.flush()
		}
	}
}

func (w *indexWriter) flush() error {
	if w.err != nil {
		return w.err
	}
	w.encoded, w.pending = appendIndices(w.encoded[:0], w.dtype, w.pending), w.pending[:0]
	_, err := w.out.WriteAt(w.encoded, w.start+w.sum.size)
	w.sum = w.sum.then(checksumOf(w.encoded))
	return err
}
