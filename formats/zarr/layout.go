package zarr

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/internal/ndarray"
	"github.com/mapmm/mapmm/internal/saturate"
)

const (
	// usualCells make 2 MiB in float64: enough for an object store, and less than a task's tile.
	usualCells = 1 << 18
	// wholeRows is the most columns that stay in one chunk.
	wholeRows = 1024
	// mostChunkBytes is within what other readers decode and one request uploads.
	mostChunkBytes = 1 << 30
	// All chunks of a sparse result wait for the commit, and each takes memory meanwhile.
	mostChunks, mostSparseChunks = 1 << 20, 1 << 16
)

// Layout is how an output is stored. It depends on the result's shape and the
// options alone, so the files do not depend on who writes them.
type Layout struct {
	// Rows and Cols are those of a chunk.
	Rows, Cols int64
	// Codec is gzip, zstd or empty.
	Codec string
}

// parseLayout leaves at 0 the sides that the options do not give.
func parseLayout(opts formats.Options) (l Layout, err error) {
	if l.Codec, err = opts.Choice("codec", "none", "gzip", "zstd"); l.Codec == "none" {
		l.Codec = ""
	}
	text, given := opts["chunks"]
	if !given || err != nil {
		return l, err
	}
	rows, cols, both := strings.Cut(text, "x")
	l.Rows, _ = strconv.ParseInt(rows, 10, 64)
	if l.Cols, _ = strconv.ParseInt(cols, 10, 64); l.Rows < 1 || both && l.Cols < 1 {
		return l, fmt.Errorf("option chunks=%s must be ROWSxCOLS, or ROWS for whole rows, and neither can be 0", text)
	}
	return l, nil
}

// fit settles the sides for a matrix.
func (l Layout) fit(h formats.Header) (Layout, error) {
	rows, cols, most := max(1, h.Rows), max(1, h.Cols), int64(mostChunks)
	if h.Sparse {
		most = mostSparseChunks
	}
	switch {
	case l.Rows == 0:
		cells := max(usualCells, saturate.Mul(rows, cols)/(most/4))
		if cells > mostChunkBytes/h.Type.Size() {
			return l, fmt.Errorf("%d x %d cells take more than %s, which is the limit; use a sparse format such as .npz",
				h.Rows, h.Cols, humanize.IBytes(uint64(most/4*mostChunkBytes)))
		}
		if l.Cols = cols; cols > wholeRows {
			// Square chunks also suit a Gram matrix, half of which is written as the mirror image of the other.
			l.Cols = evenly(cols, max(int64(math.Sqrt(float64(cells))), cells/rows))
		}
		if l.Rows = evenly(rows, max(1, cells/l.Cols)); rows == cols && l.Cols < cols {
			l.Rows = l.Cols
		}
	case l.Cols == 0 && h.Vector:
		l.Cols = l.Rows
	case l.Cols == 0:
		l.Cols = cols
	}
	l.Rows, l.Cols = min(l.Rows, rows), min(l.Cols, cols)
	if count := saturate.Mul(l.grid(h).Dims()); count > most {
		return l, fmt.Errorf("chunks of %d x %d would make %d files, and the limit is %d; give larger chunks=", l.Rows, l.Cols, count, most)
	}
	return l, l.check(h)
}

func (l Layout) check(h formats.Header) error {
	if l.Rows < 1 || l.Cols < 1 || l.Codec != "" && l.Codec != "gzip" && l.Codec != "zstd" {
		return fmt.Errorf("%v is no layout of chunks", l)
	}
	if l.chunkBytes(h) > mostChunkBytes {
		return fmt.Errorf("a chunk of %d x %d cells takes %s, and the limit is %s; give smaller chunks=",
			l.Rows, l.Cols, humanize.IBytes(uint64(l.chunkBytes(h))), humanize.IBytes(mostChunkBytes))
	}
	return nil
}

// evenly returns the length of the fewest equal parts of at most limit, which leaves edge chunks little padding.
func evenly(extent, limit int64) int64 {
	return saturate.CeilDiv(extent, saturate.CeilDiv(extent, limit))
}

func (l Layout) grid(h formats.Header) blocks.Grid {
	return blocks.Grid{Box: blocks.Whole(h.Rows, h.Cols), TileRows: l.Rows, TileCols: l.Cols}
}

func (l Layout) chunkBytes(h formats.Header) int64 {
	return saturate.Mul(l.Rows, l.Cols, h.Type.Size())
}

// dimensions returns two sizes as those of the array, which for a vector has one.
func dimensions(h formats.Header, rows, cols int64) []int64 {
	if h.Vector {
		return []int64{rows * cols}
	}
	return []int64{rows, cols}
}

const metadataTemplate = `{
  "zarr_format": 3,
  "node_type": "array",
  "shape": %s,
  "data_type": %q,
  "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": %s}},
  "chunk_key_encoding": {"name": "default", "configuration": {"separator": "/"}},
  "fill_value": 0.0,
  "codecs": [{"name": "bytes", "configuration": {"endian": %q}}%s],
  "attributes": {}
}
`

var codecMetadata = map[string]string{
	"gzip": `, {"name": "gzip", "configuration": {"level": 2}}`,
	"zstd": `, {"name": "zstd", "configuration": {"level": 1, "checksum": true}}`,
}

func (l Layout) metadata(h formats.Header) []byte {
	endian := "little"
	if little, _ := ndarray.ParseDType("<f8"); little.Swapped {
		endian = "big"
	}
	// Integers cannot fail to be encoded.
	shape, _ := json.Marshal(dimensions(h, h.Rows, h.Cols))
	chunk, _ := json.Marshal(dimensions(h, l.Rows, l.Cols))
	return fmt.Appendf(nil, metadataTemplate, shape, h.Type, chunk, endian, codecMetadata[l.Codec])
}
