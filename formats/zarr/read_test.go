package zarr

import (
	"bytes"
	"context"
	_ "embed"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/internal/ndtest"
	"github.com/mapmm/mapmm/formats/npy"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/internal/reblock"
	"github.com/mapmm/mapmm/internal/spill"
	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/internal/testenv"
)

// cellsOf reads a source as the engine does, and returns its cells row after row.
func cellsOf(ctx context.Context, source formats.Source) ([]float64, error) {
	dense, info, err := reblock.LoadDense[float64](ctx, source, reblock.Within(memory.Divide(128<<20), 2, spill.NewStore("", 1<<30), nil))
	if err != nil {
		return nil, err
	}
	defer dense.Close() //nolint:errcheck // It is only scratch.
	var buffer memory.Buffer[float64]
	defer buffer.Free()
	read, err := dense.Read(blocks.Whole(info.Rows, info.Cols), &buffer)
	cells := blocks.NewDense[float64](read.Rows, read.Cols)
	if err == nil {
		cells.CopyFrom(read)
	}
	return cells.Data, err
}

// bandsOf is cellsOf through a cursor, which reads few rows at a time. It returns nil if there are no bands.
func bandsOf(t *testing.T, source formats.Source) []float64 {
	bands, err := reblock.CutBands(t.Context(), source)
	if require.NoError(t, err); bands == nil {
		return nil
	}
	cells := blocks.NewDense[float64](int(source.Info().Rows), int(source.Info().Cols))
	var cursor reblock.Cursor[float64]
	defer cursor.Free()
	for _, group := range bands.Groups(1) {
		_, err := cursor.Over(t.Context(), group, 32<<20, func() error {
			for rows := range group.Rows().Steps(3) {
				box := blocks.Box{Rows: rows, Cols: blocks.Range{To: source.Info().Cols}}
				tile, err := cursor.Read(box, nil)
				if err != nil {
					return err
				}
				cells.Slice(box).CopyFrom(tile)
			}
			return nil
		})
		require.NoError(t, err)
	}
	return cells.Data
}

func requireCells(t *testing.T, want []float64, source formats.Source) {
	t.Helper()
	got, err := cellsOf(t.Context(), source)
	require.NoError(t, err)
	require.True(t, bytes.Equal(memory.Bytes(want), memory.Bytes(got)), "the cells differ")
	if got = bandsOf(t, source); got != nil {
		require.True(t, bytes.Equal(memory.Bytes(want), memory.Bytes(got)), "the bands differ")
	}
	require.NoError(t, source.Verify())
}

func open(t *testing.T, dir string, opts formats.Options) formats.Source {
	t.Helper()
	source, err := Open(t.Context(), storage.Local, dir, opts)
	require.NoError(t, err)
	return source
}

//go:embed testdata/peers.py
var peers string

func TestReadsWhatZarrPythonAndDaskWrite(t *testing.T) {
	t.Parallel()
	testenv.Long(t)
	dir := t.TempDir()
	testenv.Python(t, peers, dir)
	arrays, err := filepath.Glob(filepath.Join(dir, "*.zarr"))
	require.NoError(t, err)
	require.Greater(t, len(arrays), 80)
	for _, path := range arrays {
		t.Run(filepath.Base(path), func(t *testing.T) {
			for mode := 1; ; mode++ {
				opts := formats.Options{"mode": fmt.Sprint(mode)}
				reference, err := ndtest.Format(npy.Open).Open(t, strings.TrimSuffix(path, "zarr")+"npy", opts)
				if mode > 1 && err != nil {
					_, err = Open(t.Context(), storage.Local, path, opts)
					require.ErrorContains(t, err, "must be one of its dimensions")
					return
				}
				require.NoError(t, err)
				want, err := cellsOf(t.Context(), reference)
				require.NoError(t, err)
				source := open(t, path, opts)
				a, b := reference.Info(), source.Info()
				require.Equal(t, formats.Header{Rows: a.Rows, Cols: a.Cols, Type: a.Type, Vector: a.Vector}, formats.Header{Rows: b.Rows, Cols: b.Cols, Type: b.Type, Vector: b.Vector})
				requireCells(t, want, source)
			}
		})
	}
	for name, want := range map[string]string{
		"i2-v2":      "stored as int16; version 2; chunks of (3, 4); zstd; 5 of 9 chunks absent, read as ",
		"shards":     "chunks of (2, 3) in shards of (6, 9); zstd; 6 of 12 shards absent, read as 7",
		"attributes": "attribute scale_factor not applied",
		"group3":     "its only array, x",
	} {
		assert.Contains(t, strings.Join(open(t, filepath.Join(dir, name+".zarr"), nil).Info().Notes, "; "), want)
	}
	for name, want := range map[string]string{
		"blosc": `the codec "blosc" is not supported`, "blosc-v2": `the codec "blosc" is not supported`, "delta-v2": `the codec "delta" is not supported`,
		"complex": "complex values are not supported", "dates": `the data type "numpy.datetime64"`, "text": `the data type "string"`,
		"nested": "sharding_indexed is not supported inside a shard", "group": "is a Zarr group of a, b; name one",
	} {
		_, err := Open(t.Context(), storage.Local, filepath.Join(dir, "refused", name+".zarr"), nil)
		require.ErrorContains(t, err, want)
	}
	requireCells(t, []float64{'b', 'b', 'b', 'b'}, open(t, filepath.Join(dir, "refused", "group.zarr"), formats.Options{"array": "b"}))

	t.Run("damage", func(t *testing.T) {
		for _, name := range []string{"gzip", "zstd", "crc", "chain", "checked", "shards-tensor"} {
			path := filepath.Join(dir, name+".zarr")
			chunk := filepath.Join(path, "c/0/0")
			if name == "shards-tensor" {
				chunk += "/0"
			}
			good, err := os.ReadFile(chunk)
			require.NoError(t, err)
			flipped := func(at int) []byte { return slices.Concat(good[:at], []byte{^good[at]}, good[at+1:]) }
			for _, bad := range [][]byte{nil, good[:3], good[:len(good)-1], slices.Concat(good, []byte("more")), flipped(40), flipped(len(good) - 6)} {
				require.NoError(t, os.WriteFile(chunk, bad, 0o600))
				_, err := cellsOf(t.Context(), open(t, path, nil))
				require.ErrorContains(t, err, chunk, "%d bytes of %d", len(bad), len(good))
			}
		}
	})
}

func metadataOf(shape, chunk []int, dataType, fill, codecs string) string {
	list := func(values []int) string { return strings.ReplaceAll(fmt.Sprint(values), " ", ",") }
	return fmt.Sprintf(`{"zarr_format":3,"node_type":"array","shape":%s,"data_type":%q,"fill_value":%s,"codecs":[%s],`+
		`"chunk_grid":{"name":"regular","configuration":{"chunk_shape":%s}},"chunk_key_encoding":{"name":"v2"}}`, list(shape), dataType, fill, codecs, list(chunk))
}

func writeFiles(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, content := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return dir
}

// checkUnfolding stores random bytes cell by cell as the specification says, and leaves out a quarter of the chunks.
func checkUnfolding(t *testing.T, rng *rand.Rand, shape, chunk, order []int, mode int) *unfolding {
	cells, chunkCells, fill := 1, 1, rng.IntN(2)
	for d := range shape {
		cells, chunkCells = cells*shape[d], chunkCells*chunk[d]
	}
	chunks, want := map[[4]int][]byte{}, make([]float64, cells)
	var index [4]int
	for i := range cells {
		var key [4]int
		col, at := 0, 0
		for d, size := range slices.Backward(shape) {
			index[d], i = i%size, i/size
		}
		for d, stored := range order {
			if key[d], at = index[d]/chunk[d], at*chunk[stored]+index[stored]%chunk[stored]; d != mode {
				col = col*shape[d] + index[d]
			}
		}
		content, seen := chunks[key]
		if !seen {
			if rng.IntN(4) > 0 {
				content = make([]byte, chunkCells)
				_, _ = rand.NewChaCha8([32]byte{byte(rng.Int())}).Read(content)
			}
			chunks[key] = content
		}
		value := &want[index[mode]*(cells/shape[mode])+col]
		if *value = float64(fill); content != nil {
			*value = float64(content[at])
		}
	}
	transpose := strings.ReplaceAll(fmt.Sprintf(`{"name":"transpose","configuration":{"order":%v}},"bytes"`, order), " ", ",")
	files := map[string]string{metadataName: metadataOf(shape, chunk, "uint8", fmt.Sprint(fill), transpose)}
	for key, content := range chunks {
		if content != nil {
			files[strings.ReplaceAll(strings.Trim(fmt.Sprint(key[:len(shape)]), "[]"), " ", ".")] = string(content)
		}
	}
	t.Log(shape, chunk, order, mode)
	s := open(t, writeFiles(t, files), formats.Options{"mode": fmt.Sprint(mode + 1)})
	requireCells(t, want, s)
	return s.(*source).unfolding
}

func TestAnyChunkShapeUnfolds(t *testing.T) {
	t.Parallel()
	rng := rand.New(rand.NewPCG(1, 2))
	for range 120 {
		rank := 1 + rng.IntN(4)
		shape, chunk := make([]int, rank), make([]int, rank)
		for d := range rank {
			shape[d] = 1 + rng.IntN([]int{100_000, 400, 50, 16}[rank-1]>>rng.IntN(4))
			chunk[d] = []int{shape[d], shape[d] + 3, 1 + shape[d]/3 + rng.IntN(shape[d])}[rng.IntN(3)]
		}
		checkUnfolding(t, rng, shape, chunk, rng.Perm(rank), rng.IntN(rank))
	}
}

func TestChunksThatDoNotFitInASlab(t *testing.T) {
	t.Parallel()
	testenv.Long(t)
	rng := rand.New(rand.NewPCG(3, 4))
	assert.True(t, checkUnfolding(t, rng, []int{1_100_000, 3}, []int{1_100_000, 2}, []int{0, 1}, 0).colMajor)
	assert.Equal(t, []int64{1200, 1100}, []int64(checkUnfolding(t, rng, []int{1200, 2000}, []int{1200, 100}, []int{0, 1}, 0).group))
	assert.Zero(t, checkUnfolding(t, rng, []int{1100, 2100}, []int{1100, 1500}, []int{0, 1}, 0).slabCells)
	assert.Zero(t, checkUnfolding(t, rng, []int{40, 300, 200}, []int{40, 300, 150}, []int{1, 0, 2}, 0).slabCells)
}

func TestFillValues(t *testing.T) {
	for text, want := range map[string]float64{
		`float16 "0x3c01"`: 1 + 1.0/1024, `float32 "0xc0000000"`: -2, `float64 "0x7ff0000000000000"`: math.Inf(1),
		// Through float32, this would be a tie, and round to 1.
		"float16 1.00048828126": 1 + 1.0/1024, "float16 1e-7": 1.0 / (1 << 23), "float16 65520": math.Inf(1),
		"uint64 18446744073709551615": 1 << 64, "bool true": 1,
	} {
		dataType, fill, _ := strings.Cut(text, " ")
		requireCells(t, []float64{want}, open(t, writeFiles(t, map[string]string{metadataName: metadataOf([]int{1}, []int{1}, dataType, fill, little)}), nil))
	}
}

const (
	little   = `{"name":"bytes","configuration":{"endian":"little"}}`
	sharding = `{"name":"sharding_indexed","configuration":{"chunk_shape":[1,2],"codecs":["bytes"],"index_codecs":[` + little + `]}}`
)

func TestBadMetadataIsExplained(t *testing.T) {
	good := metadataOf([]int{3, 4}, []int{2, 2}, "int16", "0", little)
	for _, c := range [][3]string{
		{good, "", "not valid JSON"},
		{good, "[]", "the metadata cannot be the JSON array"},
		{":3,", ":4,", "expected zarr_format 3, found 4"},
		{"[3,4]", "[3,-4]", "expected dimensions from 0 to 2^62"},
		{"[3,4]", "[3,4.5]", "cannot be the JSON number 4.5"},
		{"[3,4]", "[4000000000,4000000000]", "over the limit of 2^62 cells"},
		{"[2,2]", "[2]", "as many dimensions"},
		{"[2,2]", "[2,0]", "chunks of at least 1"},
		{"regular", "rectilinear", `the chunk grid "rectilinear" is not supported`},
		{`"v2"`, `"hashed"`, `the chunk key encoding "hashed" is not supported`},
		{`"fill_value":0`, `"fill_value":40000`, "expected a fill_value of type int16, found 40000"},
		{`"fill_value":0`, `"fill_value":0,"later":{}`, `the field "later" is not supported`},
		{`"fill_value":0`, `"fill_value":0,"storage_transformers":["x"]`, `the storage transformer "x" is not supported`},
		{little, `"bytes"`, "expected the endian little or big"},
		{little, `"gzip",` + little, "before any compressor"},
		{little, `"numcodecs.delta",` + little, `the codec "numcodecs.delta" is not supported`},
		{little, `{"name":"transpose","configuration":{"order":[1,1]}},` + little, "each of the 2 dimensions once"},
		{little, sharding + `,"gzip"`, `the codec "gzip" is not supported on whole shards`},
		{little, strings.Replace(sharding, "1,2", "1,3", 1), "do not divide"},
	} {
		dir := writeFiles(t, map[string]string{metadataName: strings.Replace(good, c[0], c[1], 1)})
		_, err := Open(t.Context(), storage.Local, dir, nil)
		require.ErrorContains(t, err, filepath.Join(dir, metadataName)+": ")
		require.ErrorContains(t, err, c[2])
	}
	open(t, writeFiles(t, map[string]string{metadataName: `{"later":{"must_understand":false},` + good[1:]}), nil)
}

func TestAChangeIsNoticed(t *testing.T) {
	for name, change := range map[string]func(dir string) error{
		"removed":   func(dir string) error { return os.Remove(dir + "/0") },
		"added":     func(dir string) error { return os.WriteFile(dir+"/1", []byte("cd"), 0o600) },
		"rewritten": func(dir string) error { return os.Chtimes(dir+"/0", time.Unix(1, 0), time.Unix(1, 0)) },
		"metadata":  func(dir string) error { return os.Chtimes(dir+"/"+metadataName, time.Unix(1, 0), time.Unix(1, 0)) },
	} {
		dir := writeFiles(t, map[string]string{metadataName: metadataOf([]int{4}, []int{2}, "uint8", "0", `"bytes"`), "0": "ab", "01": "no key", "2": "outside"})
		source := open(t, dir, nil)
		requireCells(t, []float64{'a', 'b', 0, 0}, source)
		require.NoError(t, change(dir))
		require.ErrorContains(t, source.Verify(), "changed while it was being read", name)
		if _, err := cellsOf(t.Context(), source); name == "removed" {
			require.ErrorContains(t, err, "changed while it was being read")
		}
	}
}
