package zarr

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/storage"
)

// memoryFiles spares the fuzzer the disk.
type memoryFiles struct{ fstest.MapFS }

func (m memoryFiles) Open(name string) (storage.File, error) {
	file, err := m.MapFS.Open(name)
	opened, _ := file.(storage.File)
	return opened, err
}

func (m memoryFiles) List(dir string) (names []string, _ error) {
	entries, err := fs.ReadDir(m.MapFS, dir)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

func FuzzArray(f *testing.F) {
	const cells = "abcdefgh"
	for _, codec := range []string{"gzip", "zstd"} {
		var packed bytes.Buffer
		require.NoError(f, compressors[codec].Encode(&packed, io.NewSectionReader(strings.NewReader(cells), 0, int64(len(cells)))))
		f.Add(metadataOf([]int{3, 3}, []int{2, 2}, "float16", `"0x7e00"`, little+`,"`+codec+`"`), packed.Bytes(), false)
	}
	f.Add(metadataOf([]int{9}, []int{9}, "bool", "true", `"bytes","crc32c"`), []byte("123456789\x83\x92\x06\xe3"), false)
	f.Add(metadataOf([]int{3, 2, 5}, []int{2, 2, 2}, "int8", "-1", `{"name":"transpose","configuration":{"order":[2,0,1]}},"bytes"`), []byte(cells), true)
	f.Add(metadataOf([]int{2, 3}, []int{2, 2}, "uint8", "7", sharding), []byte("ab\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\x00\x00\x00\x00\x00\x00"+strings.Repeat("\xff", 16)), true)
	f.Add(`{"zarr_format":2,"shape":[3,1],"chunks":[2,1],"dtype":">f4","order":"F","fill_value":NaN,"compressor":null,"dimension_separator":"."}`, []byte(cells), false)
	f.Fuzz(func(t *testing.T, metadata string, chunk []byte, secondMode bool) {
		name, opts := metadataName, formats.Options{}
		if strings.Contains(metadata, "dtype") {
			name = arrayName2
		}
		if secondMode {
			opts["mode"] = "2"
		}
		files := memoryFiles{fstest.MapFS{"a/" + name: {Data: []byte(metadata)}}}
		for _, key := range []string{"0", "0.0", "1.0", "0.0.0", "c/0/0"} {
			files.MapFS["a/"+key] = &fstest.MapFile{Data: chunk}
		}
		source, err := Open(t.Context(), files, "a", opts)
		if err != nil {
			return
		}
		// A shape may be huge, so only the start is read.
		ctx, enough := context.WithCancel(t.Context())
		defer enough()
		info, scanner := source.Info(), source.(formats.Banded)
		bands, _, err := scanner.Bands(ctx, 1<<20)
		require.NoError(t, err)
		splits, err := scanner.Splits(ctx, 1<<20)
		require.NoError(t, err)
		if len(bands) > 0 {
			splits = bands
		}
		var covered int64
		for _, split := range splits {
			split.First = 0
			if _, err := scanner.Scan(ctx, split, 32<<20, func(batch formats.Batch) error {
				require.True(t, blocks.Whole(info.Rows, info.Cols).Holds(batch.(formats.AnyTile).Box()))
				if covered += int64(batch.Len()); covered > 1<<14 {
					enough()
				}
				return nil
			}); err != nil {
				return
			}
		}
		require.Equal(t, info.Rows*info.Cols, covered)
	})
}
