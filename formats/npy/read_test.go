package npy_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/internal/ndtest"
	"github.com/mapmm/mapmm/formats/npy"
	"github.com/mapmm/mapmm/internal/testenv"
)

var format = ndtest.Format(npy.Open)

func load(t *testing.T, file []byte) (ndtest.Matrix, error) {
	t.Helper()
	return format.Load(t, ndtest.Save(t, "a.npy", file), nil)
}

func dense(t testing.TB, path string) formats.Array {
	t.Helper()
	source, err := format.Open(t, path, nil)
	require.NoError(t, err)
	array, _ := source.(formats.DenseSource).Dense()
	return array
}

func TestPublicFiles(t *testing.T) { format.CheckPublicFiles(t, "npy") }

func TestElementTypes(t *testing.T) {
	for name, c := range map[string]struct {
		file []byte
		want []float64
	}{
		"bool":    {ndtest.Array[uint8]("|b1", "(3,)", 0, 1, 255), []float64{0, 1, 1}},
		"int8":    {ndtest.Array[int8]("|i1", "(2,)", -128, 127), []float64{-128, 127}},
		"uint8":   {ndtest.Array[uint8]("<u1", "(1,)", 255), []float64{255}},
		"int16":   {ndtest.Array[uint8](">i2", "(1,)", 0xff, 0xfe), []float64{-2}},
		"uint16":  {ndtest.Array[uint16]("<u2", "(1,)", 65535), []float64{65535}},
		"int32":   {ndtest.Array[int32]("<i4", "(1,)", math.MinInt32), []float64{math.MinInt32}},
		"uint32":  {ndtest.Array[uint8](">u4", "(1,)", 0x80, 0, 0, 1), []float64{1<<31 + 1}},
		"int64":   {ndtest.Array[int64]("<i8", "(1,)", math.MinInt64), []float64{math.MinInt64}},
		"uint64":  {ndtest.Array[uint64]("<u8", "(1,)", 1<<63), []float64{1 << 63}},
		"float16": {ndtest.Array[uint16]("<f2", "(3,)", 0xc100, 1, 0x7c00), []float64{-2.5, 0x1p-24, math.Inf(1)}},
		"float32": {ndtest.Array[uint8](">f4", "(1,)", 0x3f, 0xc0, 0, 0), []float64{1.5}},
		"float64": {ndtest.Array("<f8", "(1,)", 0.1), []float64{0.1}},
	} {
		m, err := load(t, c.file)
		require.NoError(t, err, name)
		assert.Equal(t, c.want, m.Values(), name)
		assert.Equal(t, name == "float32", m.Type == blocks.Float32, name)
		assert.True(t, m.Vector)
	}
}

func TestHeadersAsPeopleWriteThem(t *testing.T) {
	for _, header := range []string{
		"{'descr': '|u1', 'fortran_order': False, 'shape': (2L, 3L), }\n",
		"{u'descr': u'|u1', u'fortran_order': False, u'shape': (2, 3)}",
		`{"shape":(2,3,),"fortran_order":False,"descr":"u1"}`,
		" {\n'descr' : '=u1' ,\t'fortran_order' : False , 'shape' : ( 2 , 3 ) } \x00\x00",
	} {
		m, err := load(t, ndtest.File(header, []byte{1, 2, 3, 4, 5, 6}))
		require.NoError(t, err, header)
		assert.Equal(t, []float64{1, 2, 3, 4, 5, 6}, m.Values(), header)
		assert.EqualValues(t, 2, m.Rows)
	}
}

func TestFortranTensorUnfoldsLastIndexFastest(t *testing.T) {
	// Element (i, j, k) is 100i+10j+k.
	m, err := load(t, ndtest.File("{'descr': '|u1', 'fortran_order': True, 'shape': (2, 2, 3)}",
		[]byte{0, 100, 10, 110, 1, 101, 11, 111, 2, 102, 12, 112}))
	require.NoError(t, err)
	assert.Equal(t, []float64{0, 1, 2, 10, 11, 12, 100, 101, 102, 110, 111, 112}, m.Values())
}

func TestBytesAfterTheArrayAreNoted(t *testing.T) {
	m, err := load(t, ndtest.Array("<f8", "(1,)", 1.0, 2.0))
	require.NoError(t, err)
	assert.Equal(t, []string{"8 bytes after the array ignored"}, m.Notes)
}

func TestRefusals(t *testing.T) {
	empty := func(descr, shape string) []byte { return ndtest.Array[byte](descr, shape) }
	for _, c := range []struct {
		file []byte
		want string
	}{
		{empty("<c16", "(0,)"), "complex values"},
		{empty("|O", "(0,)"), "pickled objects"},
		{empty("|V8", "(0,)"), "structured"},
		{ndtest.File("{'descr': [('x', '<f8')], 'fortran_order': False, 'shape': (0,)}", nil), "structured"},
		{empty("<M8[ns]", "(0,)"), "dates"},
		{empty("<U3", "(0,)"), "holds text"},
		{empty("<f16", "(0,)"), `"<f16" is not supported`},
		{empty("", "(0,)"), `"" is not supported`},
		{empty("<f8", "(-1,)"), "from 0 to 2^62"},
		{empty("<f8", "(99999999999999999999,)"), "from 0 to 2^62"},
		{empty("<f8", "(4294967296, 4294967296)"), "more than 2^62 bytes"},
		{empty("<f8", "(0, 4294967296, 4294967296)"), "more than 2^62 columns"},
		{empty("<f8", "("+strings.Repeat("1,", 33)+")"), "more than 32 dimensions"},
		{empty("<f8", "(1.5,)"), "malformed"},
		{empty("<f8", "(x,)"), "expected a dimension"},
		{empty("<f8", "(1000, 1000)"), "needs 8000076 bytes, but there are only 76"},
		{ndtest.File("{'descr': '<f8', 'shape': ()}", nil), "lacks"},
		{ndtest.File("{'descr': '<f8', 'fortran_order': 1, 'shape': ()}", nil), "True or False"},
		{ndtest.File("{'size': 1}", nil), `unknown key "size"`},
		{ndtest.File("{'descr", nil), "expected a string"},
		{[]byte("\x93NUMPY\x02\x00\xff\xff\xff\xff"), "the limit is 16 MiB"},
		{[]byte("\x93NUMPY\x04\x00\x00\x00"), "version 4.0"},
		{[]byte("1,2,3\n4,5,6\n"), "not a NumPy array"},
	} {
		_, err := load(t, c.file)
		require.ErrorContains(t, err, c.want)
		require.ErrorContains(t, err, "a.npy")
	}
	_, err := format.Load(t, ndtest.Save(t, "a.npy", empty("<f8", "(0,)")), formats.Options{"rows": "1"})
	require.ErrorContains(t, err, `no option "rows"`)
}

func TestEveryTruncationIsRefusedAtOpen(t *testing.T) {
	file := ndtest.Array[int16]("<i2", "(2, 2)", 1, 2, 3, 4)
	for size := range file {
		_, err := format.Open(t, ndtest.Save(t, "a.npy", file[:size]), nil)
		require.ErrorContains(t, err, "a.npy is truncated")
		require.ErrorContains(t, err, fmt.Sprint("only ", size))
	}
}

func TestReadsOutsideTheArrayOrAShrunkFileFail(t *testing.T) {
	path := ndtest.Save(t, "a.npy", ndtest.Array("<f8", "(2,)", 1.0, 2.0, 3.0))
	array := dense(t, path)
	require.ErrorContains(t, array.ReadFloat64(1, make([]float64, 2)), "outside")
	require.ErrorContains(t, array.ReadFloat32(-1, make([]float32, 1)), "outside")
	require.NoError(t, os.Truncate(path, 70))
	require.ErrorContains(t, array.ReadFloat64(0, make([]float64, 2)), "changed")
	require.ErrorContains(t, array.ReadFloat32(0, make([]float32, 2)), "changed")
}

func TestVerifyNoticesAChange(t *testing.T) {
	path := ndtest.Save(t, "a.npy", ndtest.Array("<f8", "(1,)", 1.0))
	source, err := format.Open(t, path, nil)
	require.NoError(t, err)
	require.NoError(t, source.Verify())
	require.NoError(t, os.Truncate(path, 1))
	require.ErrorContains(t, source.Verify(), "changed")
}

func TestNativeReadsDoNotAllocate(t *testing.T) {
	array, dst := dense(t, ndtest.Save(t, "a.npy", ndtest.Array("<f8", "(2,)", 1.0, 2.0))), make([]float64, 2)
	assert.Zero(t, testing.AllocsPerRun(10, func() { _ = array.ReadFloat64(0, dst) }))
	assert.Equal(t, []float64{1, 2}, dst)
}

// Each array comes with NumPy's own unfolding of it, as raw float64.
const saveEveryLayout = `
import sys, itertools, numpy as np
rng = np.random.default_rng(1)
shapes = [(), (0,), (7,), (0, 3), (3, 0), (1, 5), (5, 4), (3, 4, 5), (2, 0, 2), (2, 3, 1, 4, 2)]
cases = [(t, o, f, s) for t in "b1 i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8".split() for o in "<>" for f in "CF" for s in shapes]
cases = [cases[i] for i in rng.permutation(len(cases))[:200]] + [("i4", ">", "F", (200, 20, 11)), ("f8", "<", "C", (150, 300))]
for n, (kind, order, layout, shape) in enumerate(cases):
    t = np.dtype(order + kind)
    if t.kind in "iu":
        a = rng.integers(np.iinfo(t).min, np.iinfo(t).max, shape, dtype=kind, endpoint=True)
    else:
        a = rng.normal(size=shape) if t.kind == "f" else rng.random(shape) < 0.5
    a = np.array(a, dtype=t, order=layout)
    name = f"{sys.argv[1]}/{n}"
    with open(name + ".npy", "wb") as f:
        np.lib.format.write_array(f, a, version=(1 + n % 3, 0))
    a.astype("<f8").ravel("C").tofile(name + ".raw")
    print(n, shape[0] if shape else 1, int(np.prod(shape[1:])))
`

func TestReadsWhatNumPyWrites(t *testing.T) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	for line := range strings.Lines(testenv.Python(t, saveEveryLayout, dir)) {
		var name string
		var rows, cols int64
		_, err := fmt.Sscan(line, &name, &rows, &cols)
		require.NoError(t, err, line)
		path := filepath.Join(dir, name)
		raw, err := os.ReadFile(path + ".raw")
		require.NoError(t, err)
		want := make([]float64, rows*cols)
		_, err = binary.Decode(raw, binary.LittleEndian, want)
		require.NoError(t, err)

		m, err := format.Load(t, path+".npy", nil)
		require.NoError(t, err)
		require.Equal(t, []int64{rows, cols}, []int64{m.Rows, m.Cols}, name)
		require.Equal(t, want, m.Values(), name)

		at := random.Int64N(rows*cols + 1)
		part := make([]float32, random.Int64N(rows*cols-at+1))
		require.NoError(t, dense(t, path+".npy").ReadFloat32(at, part))
		for _, v := range part {
			cell := at
			if m.ColMajor {
				cell = at%rows*cols + at/rows
			}
			require.Equal(t, float32(want[cell]), v, name)
			at++
		}
	}
}

func FuzzOpen(f *testing.F) {
	f.Add(ndtest.Array("<f8", "(1, 2)", 1.0, 2.0), uint8(0))
	f.Add(ndtest.File("{'descr': '|u1', 'fortran_order': False, 'shape': (17, 17, 2)}", make([]byte, 578)), uint8(1))
	f.Add(ndtest.File("{'descr': '>i2', 'fortran_order': True, 'shape': (1L, 2, 2)}", make([]byte, 8)), uint8(2))
	path := filepath.Join(f.TempDir(), "a.npy")
	f.Fuzz(func(t *testing.T, file []byte, mode uint8) {
		require.NoError(t, os.WriteFile(path, file, 0o600))
		source, err := format.Open(t, path, formats.Options{"mode": fmt.Sprint(mode%4 + 1)})
		if err != nil {
			require.ErrorContains(t, err, "a.npy")
			return
		}
		m, err := ndtest.Read(t.Context(), source, 0)
		require.NoError(t, err, "what opens can be read")
		require.Less(t, m.Rows*m.Cols, int64(len(file)))
	})
}

func BenchmarkRead(b *testing.B) {
	const cells = 4 << 20
	for _, descr := range []string{"<f8", ">f8", "<f4", "<f2", "<i4", "|b1"} {
		b.Run(descr, func(b *testing.B) {
			content := make([]byte, cells*int(descr[2]-'0'))
			_, _ = rand.NewChaCha8([32]byte{}).Read(content)
			array := dense(b, ndtest.Save(b, "a.npy", ndtest.Array(descr, fmt.Sprintf("(%d,)", cells), content...)))
			dst := make([]float64, 32<<10)
			b.SetBytes(8 * cells)
			for b.Loop() {
				for at := int64(0); at < cells; at += int64(len(dst)) {
					require.NoError(b, array.ReadFloat64(at, dst))
				}
			}
		})
	}
}
