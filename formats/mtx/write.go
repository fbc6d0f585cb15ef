package mtx

import (
	"fmt"
	"math"
	"strconv"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/internal/text"
	"github.com/mapmm/mapmm/internal/text/cells"
)

// Create returns a formats.SparseSink in coordinate form for a sparse matrix,
// and a formats.DenseSink in array form for a dense one.
func Create(path string, h formats.Header, _ formats.Scratch) (formats.Sink, error) {
	if !h.Sparse {
		return createArray(path, h)
	}
	return cells.Create(path, h.Type, coordinateHeader(h, 0), func(out *storage.Output, entries int64) error {
		if _, err := out.WriteAt(coordinateHeader(h, entries), 0); err != nil {
			return err
		}
		return out.Commit(nil)
	})
}

// coordinateHeader has the same length for any count of entries, which is known
// only at the end. The slack goes into a comment, where no reader looks.
func coordinateHeader(h formats.Header, entries int64) []byte {
	const widestCount = 19
	count := strconv.FormatInt(entries, 10)
	return fmt.Appendf(nil, "%%%%MatrixMarket matrix coordinate real general\n%%%*s\n%d %d %s\n",
		widestCount-len(count), "", h.Rows, h.Cols, count)
}

func createArray(path string, h formats.Header) (formats.Sink, error) {
	header := fmt.Appendf(nil, "%%%%MatrixMarket matrix array real general\n%d %d\n", h.Rows, h.Cols)
	// A value takes at least a digit and a newline.
	atLeast := int64(math.MaxInt64)
	if h.Rows == 0 || h.Cols <= math.MaxInt64/4/h.Rows {
		atLeast = int64(len(header)) + 2*h.Rows*h.Cols
	}
	out, err := text.Create(path, header, atLeast)
	if err != nil {
		return nil, err
	}
	if h.Type == blocks.Float32 {
		return arraySink[float32]{out}, nil
	}
	return arraySink[float64]{out}, nil
}

type arraySink[T blocks.Float] struct{ *text.Output }

func (arraySink[T]) ColMajor() bool { return true }

func (arraySink[T]) Encode(part *formats.Part, _ int64, values []T) {
	part.Streams[0] = text.AppendRows(part.Streams[0], values, 0, 0, 1)
	part.Entries += int64(len(values))
}
