package systemds

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/text/texttest"
	"github.com/mapmm/mapmm/partition"
)

// fixture is the matrix in each file of testdata, whose blocks of 10 have all four layouts.
func fixture() [][]float64 {
	rows := make([][]float64, 35)
	for i := range rows {
		rows[i] = make([]float64, 25)
		for j := range rows[i] {
			if i < 10 && j < 20 || i >= 10 && i < 20 && (i+j)%5 == 0 || i >= 30 && i == j+12 {
				rows[i][j] = float64((i*31+j)%17) - 8.5
			}
		}
	}
	return rows
}

func fixtures(t testing.TB) []string {
	paths, err := filepath.Glob("testdata/*.bin")
	require.NoError(t, err)
	require.Len(t, paths, 11)
	return paths
}

func TestFilesThatHadoopCompressed(t *testing.T) {
	for _, path := range fixtures(t) {
		for _, size := range []int64{1, 19, 20, 21, 300, 1 << 20} {
			m, err := texttest.Read(t, Open, path, nil, size)
			require.NoError(t, err, path)
			require.Equal(t, fixture(), m.Dense(), "%s in splits of %d", path, size)
		}
	}
}

// encode gives bytes as they are, an int in four bytes, and a float64 in eight.
func encode(values ...any) string {
	var b []byte
	for _, v := range values {
		if n, ok := v.(int); ok {
			v = int32(n)
		}
		b, _ = binary.Append(b, binary.BigEndian, v)
	}
	return string(b)
}

func record(i, j int64, rows, cols int, kind layout, payload ...any) string {
	value := encode(rows, cols, kind) + encode(payload...)
	return encode(keySize+len(value), keySize, i, j) + value
}

func read(t *testing.T, content, metadata string, opts formats.Options) (texttest.Matrix, error) {
	path := texttest.File(t, "x", content)
	if metadata != "" {
		require.NoError(t, os.WriteFile(path+".mtd", []byte(metadata), 0o600))
	}
	m, err := texttest.Read(t, Open, path, opts, 1<<20)
	if _, cutErr := texttest.Read(t, Open, path, opts, 5); err != nil {
		require.Equal(t, err, cutErr)
	}
	return m, err
}

const threeByThree = `{"rows": 3, "cols": 3, "rows_in_block": 2, "format": "binary"}`

func TestBlocksInAnyOrderOrAbsent(t *testing.T) {
	header := string(plainHeader())
	body := record(2, 2, 1, 1, dense, 9.0) + escape + marker + record(1, 2, 2, 1, ultraSparse, 1, 1, 6.0) +
		record(1, 1, 2, 2, sparse, 1, 1, 1, 2.0, 0) + escape + marker
	want := [][]float64{{0, 2, 0}, {0, 0, 6}, {0, 0, 9}}
	systemML := strings.NewReplacer("\x32org.apache.sysds", "\x32org.apache.sysml", "\x30org.apache.sysds", "\x30org.apache.sysml")
	for _, content := range []string{header + body, systemML.Replace(header) + body} {
		for _, metadata := range []string{threeByThree, "", `{"rows": 3, "cols": 3}`} {
			m, err := read(t, content, metadata, nil)
			require.NoError(t, err)
			assert.Equal(t, want, m.Dense())
			assert.Equal(t, metadata == "", m.InferredCols)
		}
	}
	for _, body := range []string{"", record(1, 1, 2, 2, empty), record(1, 1, 3, 3, empty)} {
		m, err := read(t, header+body, threeByThree, nil)
		require.NoError(t, err)
		assert.Equal(t, [][]float64{{0, 0, 0}, {0, 0, 0}, {0, 0, 0}}, m.Dense())
	}
	m, err := read(t, header+record(2, 1, 1, 1, dense, 5.0), "", formats.Options{"block": "2", "cols": "2"})
	require.NoError(t, err)
	assert.Equal(t, [][]float64{{0, 0}, {0, 0}, {5, 0}}, m.Dense())
}

func TestHugeBlockHasALongCount(t *testing.T) {
	m, err := read(t, string(plainHeader())+record(1, 1, 2, 1<<30, sparse, int64(1), 0, 1, 1<<30-1, 7.0), "", nil)
	require.NoError(t, err)
	assert.Equal(t, []texttest.Cell{texttest.At(1, 1<<30-1, 7)}, m.Cells)
}

func TestFaults(t *testing.T) {
	header, corner := string(plainHeader()), record(2, 2, 1, 1, dense, 9.0)
	first := record(1, 1, 2, 2, empty)
	packed := texttest.Content(t, "testdata/default-record.bin")
	for _, c := range []struct{ content, metadata, want string }{
		{"1 1 1\n", "", "is not in SystemDS's binary format"},
		{header[:100], "", "is cut off or damaged: what starts at byte 0 ends early"},
		{strings.Replace(header, "MatrixBlock", "TensorBlock", 1), "", `to "TensorBlock", and only SystemDS's matrix blocks are read`},
		{strings.Replace(packed, "DefaultCodec", "Lzo1234Codec", 1), "", `compressed with "Lzo1234Codec"`},
		{packed[:len(packed)-1] + "?", "", "checksum"},
		{header, "", "give rows= and cols="},
		{header + corner, "", "give it with block="},
		{header + first + corner, `{"rows_in_block": 1000}`, "has blocks of 2, and not of 1000"},
		{header + first, `{"data_type": "frame", "format": "binary"}`, `is a "frame"`},
		{header + first + corner[:30], threeByThree, "what starts at byte 159 ends early"},
		{header + first + corner[:2], threeByThree, "what starts at byte 159 ends early"},
		{header + first + escape + strings.Repeat("?", markerSize) + corner, threeByThree, "at byte 159: a sync marker differs"},
		{header + encode(40, 8), threeByThree, "with a key of 8"},
		{header + record(3, 1, 1, 2, dense, 1.0, 2.0), threeByThree, "at byte 126: block (3, 1) is 1 x 2, which does not fit a matrix of 3 x 3 in blocks of 2"},
		{header + record(0, 1, 2, 2, empty), threeByThree, "block (0, 1)"},
		{header + record(1, 1, 1, 1, dense, 1.0), threeByThree, "block (1, 1) is 1 x 1"},
		{header + record(2, 2, 1, 1, dense, 1.0, 2.0), threeByThree, "a block takes 17 bytes, and its record has 25"},
		{header + record(1, 1, 2, 2, ultraSparse, 1, 2, 0, 1.0), threeByThree, "has an entry at (2, 0)"},
		{header + record(1, 1, 2, 2, ultraSparse, -1), threeByThree, "declares -1 entries"},
		{header + record(1, 1, 2, 2, sparse, 1, 1, -1, 1.0, 0), threeByThree, "has an entry at (0, -1)"},
		{header + record(1, 1, 2, 2, sparse, 3, 3), threeByThree, "declares 3 entries"},
		{header + record(1, 1, 2, 2, deduplicated), threeByThree, "deduplicated"},
		{header + record(1, 1, 2, 2, 9), threeByThree, "found 9"},
	} {
		_, err := read(t, c.content, c.metadata, nil)
		assert.ErrorContains(t, err, c.want)
	}
}

func TestScanStopsWhenItsConsumerDoes(t *testing.T) {
	source, err := Open(texttest.Input(t, "testdata/plain.bin"), nil)
	require.NoError(t, err)
	stop := errors.New("stop")
	whole := partition.Split{Span: blocks.Range{From: int64(len(plainHeader())), To: 1 << 20}}
	_, err = source.(formats.Scanner).Scan(t.Context(), whole, 0, func(formats.Batch) error { return stop })
	assert.Equal(t, stop, err)
}

// FuzzRead leaves it to texttest.Read to check that all cells lie inside the shape.
func FuzzRead(f *testing.F) {
	for _, path := range fixtures(f) {
		f.Add([]byte(texttest.Content(f, path)), uint8(100))
	}
	f.Add([]byte(string(plainHeader())+record(1, 1, 2, 1, ultraSparse, 1, 1, 6.0)+escape+marker+record(2, 1, 1, 1, dense, 9.0)), uint8(7))
	f.Fuzz(func(t *testing.T, content []byte, size uint8) {
		path := texttest.File(t, "x", string(content))
		whole, err := texttest.Read(t, Open, path, nil, 1<<30)
		cut, cutErr := texttest.Read(t, Open, path, nil, 16+int64(size))
		if err != nil {
			require.Error(t, cutErr)
		} else if cutErr == nil {
			// Data that imitates the sync marker may fail a cut read, but never changes it.
			require.Equal(t, whole, cut)
		}
	})
}
