package npz

import (
	"encoding/binary"
	"hash/crc32"
	"math"
	"slices"
	"unsafe"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/internal/ndarray"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/internal/storage"
)

// The streams of a formats.Part.
const (
	valueStream = iota
	columnStream
	// runStream is a header, and then a run for each row.
	runStream
)

// partHeaderSize is the room for the CRCs of a part's values and columns.
const partHeaderSize = 8

// run says that the next entries lie in one row. A row may have several runs.
type run struct{ row, entries int64 }

const runSize = int64(unsafe.Sizeof(run{}))

// Create starts a formats.SparseSink that scipy.sparse.load_npz reads. Its
// arrays are stored and aligned, so that they can be read in place. The layout
// is CSR, or COO where the row pointers would dwarf the entries.
func Create(path string, h formats.Header, scratch formats.Scratch) (formats.Sink, error) {
	out, err := storage.Create(path, 0)
	if err != nil {
		return nil, err
	}
	w := &writer{header: h, out: out, zip: zipWriter{out: out}, columns: scratch.NewFile(), runs: scratch.NewFile()}
	w.valueStart = w.zip.start("data", ndarray.FloatOf(h.Type))
	if h.Type == blocks.Float32 {
		return sink[float32]{w}, nil
	}
	return sink[float64]{w}, nil
}

// writer sends the values straight to the output, as its first member. The
// other arrays wait in scratch files until the number of entries is known.
type writer struct {
	header     formats.Header
	out        *storage.Output
	zip        zipWriter
	valueStart int64

	columns, runs       formats.ScratchFile
	valueSum, columnSum checksum
	runBytes            int64
}

type sink[T blocks.Float] struct{ *writer }

// indexType returns the type that SciPy picks for indices up to bound.
func indexType(bound int64) ndarray.DType {
	if bound <= math.MaxInt32 {
		return ndarray.DType{Kind: ndarray.Int, Size: 4}
	}
	return ndarray.DType{Kind: ndarray.Int, Size: 8}
}

func appendIndices(dst []byte, d ndarray.DType, indices []int64) []byte {
	if d.Size == 8 {
		return append(dst, memory.Bytes(indices)...)
	}
	start := len(dst)
	dst = slices.Grow(dst, 4*len(indices))[:start+4*len(indices)]
	narrow := unsafe.Slice((*int32)(unsafe.Pointer(unsafe.SliceData(dst[start:]))), len(indices))
	for i, index := range indices {
		narrow[i] = int32(index)
	}
	return dst
}

func (s sink[T]) Encode(part *formats.Part, entries *blocks.Sparse[T]) {
	if entries.Len() == 0 {
		return
	}
	runs := part.Streams[runStream]
	if len(runs) == 0 {
		runs = append(runs, make([]byte, partHeaderSize)...)
	}
	for r, row := range entries.Row {
		runs = binary.NativeEndian.AppendUint64(runs, uint64(row))
		runs = binary.NativeEndian.AppendUint64(runs, uint64(entries.Ptr[r+1]-entries.Ptr[r]))
	}
	values, columns := part.Streams[valueStream], part.Streams[columnStream]
	valueCRC, columnCRC := partCRCs(runs)
	from, to := entries.Ptr[0], entries.Ptr[len(entries.Row)]
	values = slices.Grow(values, int((to-from)*s.header.Type.Size()))
	columns = slices.Grow(columns, int((to-from)*indexType(s.header.Cols).Size))
	// Small steps are still in the cache when they are summed.
	for step := range (blocks.Range{From: from, To: to}).Steps(batchCells) {
		v, c := len(values), len(columns)
		values = append(values, memory.Bytes(entries.Val[step.From:step.To])...)
		columns = appendIndices(columns, indexType(s.header.Cols), entries.Col[step.From:step.To])
		valueCRC = crc32.Update(valueCRC, crc32.IEEETable, values[v:])
		columnCRC = crc32.Update(columnCRC, crc32.IEEETable, columns[c:])
	}
	binary.NativeEndian.PutUint32(runs, valueCRC)
	binary.NativeEndian.PutUint32(runs[4:], columnCRC)
	part.Streams = [...][]byte{valueStream: values, columnStream: columns, runStream: runs}
	part.Entries += to - from
}

func partCRCs(runs []byte) (values, columns uint32) {
	return binary.NativeEndian.Uint32(runs), binary.NativeEndian.Uint32(runs[4:])
}

func (w *writer) Append(part *formats.Part) error { return w.Place(part)() }

func (w *writer) Place(part *formats.Part) func() error {
	values, columns, runs := part.Streams[valueStream], part.Streams[columnStream], part.Streams[runStream]
	if len(runs) == 0 {
		return func() error { return nil }
	}
	valuesAt, columnsAt, runsAt := w.valueStart+w.valueSum.size, w.columnSum.size, w.runBytes
	valueCRC, columnCRC := partCRCs(runs)
	runs = runs[partHeaderSize:]
	w.valueSum = w.valueSum.then(checksum{valueCRC, int64(len(values))})
	w.columnSum = w.columnSum.then(checksum{columnCRC, int64(len(columns))})
	w.runBytes += int64(len(runs))
	return func() error {
		if _, err := w.out.WriteAt(values, valuesAt); err != nil {
			return err
		}
		if _, err := w.columns.WriteAt(columns, columnsAt); err != nil {
			return err
		}
		_, err := w.runs.WriteAt(runs, runsAt)
		return err
	}
}

func (w *writer) Abort() {
	w.out.Abort()
	w.closeScratch()
}

func (w *writer) closeScratch() {
	if w.columns != nil {
		_, _ = w.columns.Close(), w.runs.Close() // Nothing in them is needed any more.
		w.columns, w.runs = nil, nil
	}
}
