package columnar_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/internal/text/texttest"
)

var errPlenty = errors.New("a few bytes may rightly hold billions of cells")

// readSome reads the first cells and ids of whatever a file holds, and checks that they are inside its shape.
func readSome(t *testing.T, path string, opts formats.Options) error {
	in, err := storage.Open(path)
	require.NoError(t, err)
	defer func() { require.NoError(t, in.Close()) }()
	source, err := opener(path)(in, opts)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	info, left := source.Info(), 100_000
	if labeled, ok := source.(formats.Labeled); ok && labeled.Labels(ctx).Rows != nil {
		for range labeled.Labels(ctx).Rows.All {
			if left--; left < 90_000 {
				break
			}
		}
	}
	if dense, ok := source.(formats.DenseSource); ok {
		array, _ := dense.Dense()
		// Pages and blocks are checked only as they are read.
		if err := array.ReadFloat64(0, make([]float64, min(array.Len(), 10_000))); err != nil {
			return err
		}
	}
	splits, err := source.(formats.Scanner).Splits(ctx, 256)
	for i := 0; i < len(splits) && err == nil; i++ {
		_, err = source.(formats.Scanner).Scan(ctx, splits[i], 1<<20, func(batch formats.Batch) error {
			if tile, ok := batch.(formats.AnyTile); ok && (tile.Box().Rows.To > info.Rows || tile.Box().Cols.To > info.Cols) {
				t.Fatalf("the tile %v is outside %d x %d", tile.Box(), info.Rows, info.Cols)
			}
			if left -= batch.Len(); left < 0 {
				return errPlenty
			}
			return nil
		})
	}
	return err
}

// survives reads damaged bytes, which may give any error that names the file, but no panic, leak or large allocation.
func survives(t *testing.T, path string, data []byte) {
	require.NoError(t, os.WriteFile(path, data, 0o600))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	mapped := memory.Mapped()
	for _, query := range []string{"", "layout=cells columns=2-4"} {
		if err := readSome(t, path, options(query)); err != nil && !errors.Is(err, errPlenty) && !errors.Is(err, context.DeadlineExceeded) {
			require.ErrorContains(t, err, path)
		}
	}
	runtime.ReadMemStats(&after)
	require.Equal(t, mapped, memory.Mapped())
	require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(100<<20))
}

func samples(t testing.TB, extension string) (contents [][]byte) {
	paths, err := filepath.Glob("testdata/*" + extension)
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		contents = append(contents, []byte(texttest.Content(t, path)))
	}
	return contents
}

func fuzz(f *testing.F, extension string) {
	for _, data := range samples(f, extension) {
		f.Add(data)
	}
	path := filepath.Join(f.TempDir(), "x"+extension)
	f.Fuzz(func(t *testing.T, data []byte) { survives(t, path, data) })
}

func FuzzParquet(f *testing.F) { fuzz(f, ".parquet") }

func FuzzArrow(f *testing.F) { fuzz(f, ".arrow") }

func TestChangedBytes(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, extension := range []string{".parquet", ".arrow"} {
		path := filepath.Join(t.TempDir(), "x"+extension)
		for _, sample := range samples(t, extension) {
			for range 150 {
				data := slices.Clone(sample)
				patches := [][]byte{{byte(rng.Uint32())}, {0}, {0xff, 0xff, 0xff, 0x7f}, {0xfe, 0xff, 0xff, 0xff, 0x07}}
				copy(data[rng.IntN(len(data)):], patches[rng.IntN(len(patches))])
				survives(t, path, data)
			}
		}
	}
}

func TestDamageIsNamed(t *testing.T) {
	withFooter := func(footer []byte) string {
		return "PAR1" + string(binary.LittleEndian.AppendUint32(footer, uint32(len(footer)))) + "PAR1"
	}
	spark, file, stream := texttest.Content(t, "testdata/spark-lists.parquet"), texttest.Content(t, "testdata/fixed-none.arrow"), texttest.Content(t, "testdata/gaps-stream.arrow")
	for _, c := range []struct{ name, content, message string }{
		{"x.parquet", spark[:len(spark)-1], "it is cut off, still being written, or not Parquet"},
		{"x.parquet", "", "it is cut off"},
		{"x.parquet", spark[:len(spark)-4] + "PARE", "it is encrypted"},
		{"x.parquet", "PAR1\xff\xff\xff\x7fPAR1", "its footer claims 2147483647 bytes of a file of 12"},
		{"x.parquet", withFooter(bytes.Repeat([]byte{0x1c}, 1<<20)), "nested more than 32 deep"},
		{"x.parquet", withFooter([]byte("\x29\xfc\xff\xff\xff\xff\x07")), "a list of 2147483647 items"},
		{"x.parquet", spark[:1500] + "damage" + spark[1506:], "its checksum is wrong"},
		{"x.arrow", file[:len(file)-1], "it is cut off or still being written"},
		{"x.arrow", stream[:len(stream)-20], "it is cut off"},
		{"x.arrow", stream + stream, "streams cannot be joined end to end"},
		{"x.arrow", "FEA1\x00\x00\x00\x00", "Feather version 1"},
		{"x.arrow", "a,b\n1,2\n", "it is cut off, or not Arrow"},
	} {
		path := texttest.File(t, c.name, c.content)
		_, err := texttest.Read(t, opener(path), path, nil, 1<<20)
		require.ErrorContains(t, err, c.message)
		assert.True(t, strings.HasPrefix(err.Error(), path+": "), err)
	}
}
