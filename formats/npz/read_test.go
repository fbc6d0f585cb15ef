package npz_test

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/internal/ndtest"
	"github.com/mapmm/mapmm/formats/npz"
	"github.com/mapmm/mapmm/internal/testenv"
)

var (
	format  = ndtest.Format(npz.Open)
	methods = []uint16{zip.Store, zip.Deflate}
)

// arrays are the members of an archive, by array name.
type arrays map[string][]byte

func (a arrays) with(name string, file []byte) arrays {
	a = maps.Clone(a)
	if a[name] = file; file == nil {
		delete(a, name)
	}
	return a
}

func (a arrays) zip(t testing.TB, method uint16) []byte {
	t.Helper()
	var file bytes.Buffer
	w := zip.NewWriter(&file)
	for _, name := range slices.Sorted(maps.Keys(a)) {
		member, err := w.CreateHeader(&zip.FileHeader{Name: name + ".npy", Method: method})
		require.NoError(t, err)
		_, err = member.Write(a[name])
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return file.Bytes()
}

func ints(values ...int32) []byte {
	return ndtest.Array("<i4", fmt.Sprintf("(%d,)", len(values)), values...)
}

func word(text string) []byte { return ndtest.Array("|S3", "()", []byte(text)...) }

func load(t *testing.T, file []byte, opts formats.Options) (ndtest.Matrix, error) {
	t.Helper()
	return format.Load(t, ndtest.Save(t, "a.npz", file), opts)
}

// The layouts all hold this 2 x 4 matrix.
var (
	example = []float64{1, 0, 2, 0, 0, 3, 0, 0}
	csr     = arrays{"format": word("csr"), "shape": ints(2, 4), "indptr": ints(0, 2, 3), "indices": ints(2, 0, 1), "data": ints(2, 1, 3)}
	csc     = arrays{"format": word("csc"), "shape": ints(2, 4), "indptr": ints(0, 1, 2, 3, 3), "indices": ints(0, 1, 0), "data": ints(1, 3, 2)}
	coo     = arrays{"format": word("coo"), "shape": ints(2, 4), "row": ints(1, 0, 0, 1), "col": ints(1, 0, 2, 1), "data": ints(1, 1, 2, 2)}
	bsr     = arrays{"format": word("bsr"), "shape": ints(2, 4), "indptr": ints(0, 2), "indices": ints(1, 0),
		"data": ndtest.Array[int8]("|i1", "(2, 2, 2)", 2, 0, 0, 0, 1, 0, 0, 3)}
	dia = arrays{"format": word("dia"), "shape": ints(2, 4), "offsets": ints(0, 2),
		"data": ndtest.Array[int8]("|i1", "(2, 5)", 1, 3, 9, 9, 9, 9, 9, 2, 0, 9)}
	dense   = arrays{"x": ndtest.Array("<f8", "(2, 4)", example...)}
	layouts = map[string]arrays{
		"csr": csr, "csc": csc, "coo": coo, "bsr": bsr, "dia": dia, "dense": dense,
		"spare room":     csr.with("indices", ints(2, 0, 1, 99)).with("data", ints(2, 1, 3, 9)),
		"unicode format": csr.with("format", ndtest.Array[rune]("<U3", "()", 'c', 's', 'r')),
		"coords":         coo.with("row", nil).with("col", nil).with("coords", ndtest.Array[int8]("|i1", "(2, 4)", 1, 0, 0, 1, 1, 0, 2, 1)),
		"Finder":         dense.with("__MACOSX/._x", []byte("junk")),
	}
)

func TestPublicFiles(t *testing.T) { format.CheckPublicFiles(t, "npz") }

func TestLayouts(t *testing.T) {
	for name, a := range layouts {
		for _, method := range methods {
			m, err := load(t, a.zip(t, method), nil)
			require.NoError(t, err, name)
			assert.Equal(t, example, m.Values(), name)
			assert.Equal(t, a["format"] != nil, m.Sparse, name)
		}
	}
}

func TestStoredArraysAreReadInPlaceOrInSplits(t *testing.T) {
	open := func(a arrays, method uint16) formats.Source {
		source, err := format.Open(t, ndtest.Save(t, "a.npz", a.zip(t, method)), nil)
		require.NoError(t, err)
		return source
	}
	assert.Implements(t, (*formats.CompressedSource)(nil), open(csr, zip.Store))
	assert.Implements(t, (*formats.CompressedSource)(nil), open(csc, zip.Store))
	assert.Implements(t, (*formats.DenseSource)(nil), open(dense, zip.Store))
	for method, want := range map[uint16]int{zip.Store: 4, zip.Deflate: 1} {
		splits, err := open(coo, method).(formats.Scanner).Splits(t.Context(), 1)
		require.NoError(t, err)
		assert.Len(t, splits, want)
	}
}

func TestChoosingAnArray(t *testing.T) {
	file := dense.with("y", ints(5, 6)).zip(t, zip.Deflate)
	_, err := load(t, file, nil)
	require.ErrorContains(t, err, `several arrays ("x", "y"); choose one with array=`)
	_, err = load(t, file, formats.Options{"array": "z"})
	require.ErrorContains(t, err, `no array "z"; it holds "x", "y"`)
	_, err = load(t, file, formats.Options{"name": "y"})
	require.ErrorContains(t, err, `no option "name"`)
	m, err := load(t, file, formats.Options{"array": "y"})
	require.NoError(t, err)
	assert.Equal(t, []float64{5, 6}, m.Values())
}

func TestMalformedMatrices(t *testing.T) {
	for _, c := range []struct {
		arrays arrays
		want   string
	}{
		{arrays{}, "holds no NumPy arrays"},
		{csr.with("format", nil), "does not say whether they are CSR or CSC"},
		{csr.with("format", word("lil")), `format "lil"`},
		{csr.with("format", ints(1)), "must be one word"},
		{csr.with("shape", ints(2, -4)), "from 0 to 2^62"},
		{csr.with("shape", ints(2, 2, 2)), "shape (2, 2, 2) is not supported"},
		{csr.with("shape", ints(make([]int32, 33)...)), "the limit is 32"},
		{csr.with("data", nil), `no array "data"`},
		{csr.with("data", ndtest.Array[byte]("<c16", "(0,)")), "complex"},
		{csr.with("data", ndtest.Array[byte]("|S1", "(0,)")), "holds text"},
		{csr.with("data", ndtest.Array[byte]("<f8", "(1000000000000,)")), "truncated"},
		{csr.with("data", ndtest.Array[byte]("|u1", "()", 1)), "must be 1-dimensional"},
		{csr.with("indices", ints(2, 0)), `"indices" has 2 values, but needs 3`},
		{csr.with("indices", ndtest.Array("<f8", "(3,)", 2.0, 0, 1)), "must hold integers"},
		{csr.with("indptr", ints(0, 3)), `"indptr" has 2 values, but needs 3`},
		{csr.with("indptr", ints(0, 2, 4)), "has 4 at position 2"},
		{bsr.with("indptr", ints(1, 2)), "has 1 at position 0"},
		{bsr.with("shape", ints(4, 4)).with("indptr", ints(0, 2, 1)), "has 1 at position 2"},
		{bsr.with("indices", ints(0, 2)), "index 2 at position 1, outside a dimension of 2"},
		{bsr.with("shape", ints(2, 5)), "do not tile"},
		{bsr.with("data", ndtest.Array[byte]("|i1", "(2, 0, 2)")), "do not tile"},
		{coo.with("row", ints(1, 0, 2, 1)), `"row" has index 2 at position 2`},
		{coo.with("col", ints(1, -1, 2, 1)), `"col" has index -1 at position 1`},
		{coo.with("col", ints(1)), "needs 4"},
		{coo.with("coords", ndtest.Array[byte]("|i1", "(4, 0)")), "needs (2, 4)"},
		{dia.with("offsets", ints(0)), "2 diagonals, but there are 1 offsets"},
	} {
		for _, method := range methods {
			_, err := load(t, c.arrays.zip(t, method), nil)
			require.ErrorContains(t, err, c.want)
			require.ErrorContains(t, err, "a.npz")
		}
	}
}

func TestMalformedDirectories(t *testing.T) {
	const flags, method, crc, packed, size, offset = 8, 10, 16, 20, 24, 42
	for _, c := range []struct {
		method       uint16
		field, value uint32
		want         string
	}{
		{zip.Store, flags, 1, "encrypted"},
		{zip.Store, method, 12, "zip method 12"},
		{zip.Store, size, 1000, "cannot hold the declared 1000"},
		{zip.Store, packed, 1 << 30, "truncated"},
		{zip.Store, offset, 1, "damaged"},
		{zip.Deflate, size, 1 << 30, "cannot hold"},
		{zip.Deflate, size, 1000, "does not have the declared 1000 bytes"},
		{zip.Deflate, packed, 20, "damaged: unexpected EOF"},
		{zip.Deflate, crc, 1, "checksum does not match"},
	} {
		file := dense.zip(t, c.method)
		binary.LittleEndian.PutUint32(file[bytes.Index(file, []byte("PK\x01\x02"))+int(c.field):], c.value)
		_, err := load(t, file, nil)
		require.ErrorContains(t, err, c.want)
	}
}

func TestEveryTruncationIsRefusedAtOpen(t *testing.T) {
	for _, method := range methods {
		file := csr.zip(t, method)
		path := ndtest.Save(t, "a.npz", file)
		for size := range slices.Backward(file) {
			require.NoError(t, os.Truncate(path, int64(size)))
			_, err := format.Load(t, path, nil)
			require.ErrorContains(t, err, "a.npz is truncated")
		}
	}
}

func TestNoFlippedBitChangesADeflatedMatrixUnnoticed(t *testing.T) {
	file := csr.zip(t, zip.Deflate)
	path := filepath.Join(t.TempDir(), "a.npz")
	for at := range file {
		damaged := slices.Clone(file)
		damaged[at] ^= 1 << (at % 8)
		require.NoError(t, os.WriteFile(path, damaged, 0o600))
		if m, err := format.Load(t, path, nil); err == nil {
			require.Equal(t, example, m.Values(), "byte %d", at)
		}
	}
}

func TestScanStopsWhenAsked(t *testing.T) {
	big := arrays{"x": ndtest.Array("|u1", "(4000000,)", make([]byte, 4e6)...)}
	source, err := format.Open(t, ndtest.Save(t, "a.npz", big.zip(t, zip.Deflate)), nil)
	require.NoError(t, err)
	scanner := source.(formats.Scanner)
	splits, err := scanner.Splits(t.Context(), 1)
	require.NoError(t, err)

	enough := errors.New("enough")
	_, err = scanner.Scan(t.Context(), splits[0], 0, func(formats.Batch) error { return enough })
	require.ErrorIs(t, err, enough)
	ctx, cancel := context.WithCancel(t.Context())
	_, err = scanner.Scan(ctx, splits[0], 0, func(formats.Batch) error { cancel(); return nil })
	require.ErrorIs(t, err, context.Canceled)
}

// Each matrix comes with SciPy's own list of its cells.
const saveEveryLayout = `
import sys, numpy as np, scipy.sparse as sp
rng = np.random.default_rng(1)
count = 0
def emit(save, a):
    global count
    cells = sp.coo_array(a.reshape(a.shape[0], int(np.prod(a.shape[1:]))).astype("f8"))
    for compressed in False, True:
        count += 1
        name = f"{sys.argv[1]}/{count}"
        save(name + ".npz", compressed)
        np.stack([cells.row, cells.col, cells.data], 1).astype("<f8").tofile(name + ".raw")
        print(count, *cells.shape)
def sparse(m):
    emit(lambda name, compressed: sp.save_npz(name, m, compressed), m.toarray())
def plain(a, **arrays):
    emit(lambda name, compressed: (np.savez_compressed if compressed else np.savez)(name, **arrays), a)
def draw(shape, density, dtype="f8"):
    return (rng.integers(1, 100, shape) * (rng.random(shape) < density)).astype(dtype)

for shape, density, dtype in ((0, 6), 1, "f8"), ((4, 6), 0, "f8"), ((8, 9), .3, "f4"), ((6, 3), .5, "?"), ((90, 120), .9, "i2"):
    a = draw(shape, density, dtype)
    for kind in "matrix", "array":
        m = getattr(sp, "coo_" + kind)(a)
        for converted in m, m.tocsr(), m.tocsc(), m.tobsr((2, 3)), m.todia():
            if a.size < 1000 or kind == "array":
                sparse(converted)
sparse(sp.csr_array(draw((20000, 2), .1)))
sparse(sp.csr_array(draw((2, 10000), .9)))
sparse(sp.bsr_array(draw((100, 200), .1), blocksize=(100, 100)))
sparse(sp.dia_array((np.asfortranarray(draw((3, 9), 1)), [-2, 0, 5]), shape=(6, 7)))
sparse(sp.csr_array(draw(50, .5)))
sparse(sp.coo_array(draw(50, .5)))
sparse(sp.coo_array(draw((20, 25, 22), .8)))
a = draw((60, 70), .9)
plain(a, format=b"coo", shape=a.shape, data=a[a != 0], coords=np.asfortranarray(np.argwhere(a).T))
for shape in (0, 3), (3, 0), (9,), (7, 5), (300, 250), (2, 70000), (70000, 2), (3, 4, 5):
    a = draw(shape, 1 if np.prod(shape) < 100 else .01)
    plain(a, x=a)
    plain(a, x=np.asfortranarray(a.astype(">f2")))
`

func TestReadsWhatSciPyWrites(t *testing.T) {
	dir := t.TempDir()
	for line := range strings.Lines(testenv.Python(t, "import warnings; warnings.simplefilter('ignore')"+saveEveryLayout, dir)) {
		var name string
		var rows, cols int64
		_, err := fmt.Sscan(line, &name, &rows, &cols)
		require.NoError(t, err, line)
		raw, err := os.ReadFile(filepath.Join(dir, name+".raw"))
		require.NoError(t, err)
		triples := make([]float64, len(raw)/8)
		_, err = binary.Decode(raw, binary.LittleEndian, triples)
		require.NoError(t, err)
		want := map[[2]int64]float64{}
		for cell := range slices.Chunk(triples, 3) {
			want[[2]int64{int64(cell[0]), int64(cell[1])}] = cell[2]
		}
		source, err := format.Open(t, filepath.Join(dir, name+".npz"), nil)
		require.NoError(t, err)
		for _, splitSize := range []int64{500, 1 << 30} {
			m, err := ndtest.Read(t.Context(), source, splitSize)
			require.NoError(t, err)
			require.Equal(t, []int64{rows, cols}, []int64{m.Rows, m.Cols}, name)
			require.True(t, maps.Equal(want, m.Cells), "%s: %v", name, m.Notes)
		}
	}
}

func checkHarmless(t *testing.T, path string, file []byte) {
	require.NoError(t, os.WriteFile(path, file, 0o600))
	m, err := format.Load(t, path, nil)
	require.NotErrorIs(t, err, ndtest.ErrOutside)
	require.LessOrEqual(t, m.Entries, 1033*int64(len(file)))
}

func FuzzArchive(f *testing.F) {
	for _, a := range layouts {
		f.Add(a.zip(f, zip.Store))
		f.Add(a.zip(f, zip.Deflate))
	}
	path := filepath.Join(f.TempDir(), "a.npz")
	f.Fuzz(func(t *testing.T, file []byte) { checkHarmless(t, path, file) })
}

// FuzzArrays gets past the checksums, which stop most of FuzzArchive's changes.
func FuzzArrays(f *testing.F) {
	for _, a := range layouts {
		f.Add(a["format"], a["shape"], a["data"], slices.Concat(a["indptr"], a["row"], a["offsets"]), slices.Concat(a["indices"], a["col"]), a["coords"], false)
	}
	path := filepath.Join(f.TempDir(), "a.npz")
	f.Fuzz(func(t *testing.T, format, shape, data, major, minor, coords []byte, deflate bool) {
		a := arrays{"format": format, "shape": shape, "data": data, "indptr": major, "row": major, "offsets": major, "indices": minor, "col": minor}
		if len(coords) > 0 {
			a["coords"] = coords
		}
		method := zip.Store
		if deflate {
			method = zip.Deflate
		}
		checkHarmless(t, path, a.zip(t, method))
	})
}

// BenchmarkScanDeflated reads a file as save_npz writes it by default, and
// reports the best time of load_npz beside its own.
func BenchmarkScanDeflated(b *testing.B) {
	path := filepath.Join(b.TempDir(), "a.npz")
	var peer float64
	_, err := fmt.Sscan(testenv.Python(b, `
import sys, timeit, scipy.sparse as sp
sp.save_npz(sys.argv[1], sp.random_array((300000, 200000), density=5e-5, format="csr", rng=1))
print(min(timeit.repeat(lambda: sp.load_npz(sys.argv[1]), number=1, repeat=5)) * 1e9)`, path), &peer)
	require.NoError(b, err)
	for b.Loop() {
		source, err := format.Open(b, path, nil)
		require.NoError(b, err)
		scanner := source.(formats.Scanner)
		splits, err := scanner.Splits(b.Context(), 1<<20)
		require.NoError(b, err)
		_, err = scanner.Scan(b.Context(), splits[0], 0, func(formats.Batch) error { return nil })
		require.NoError(b, err)
	}
	b.ReportMetric(peer, "scipy-ns/op")
}
