package npz

import (
	"archive/zip"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/internal/ndarray"
	"github.com/mapmm/mapmm/formats/internal/ndtest"
	"github.com/mapmm/mapmm/internal/testenv"
)

func TestJoinedChecksumIsThatOfTheWhole(t *testing.T) {
	source := rand.NewChaCha8([32]byte{})
	random := rand.New(source)
	for range 200 {
		p := make([]byte, random.IntN(1<<random.IntN(18)))
		_, _ = source.Read(p)
		cut := random.IntN(len(p) + 1)
		require.Equal(t, checksum{crc32.ChecksumIEEE(p), int64(len(p))}, checksumOf(p[:cut]).then(checksumOf(p[cut:])))
	}
}

func TestArchivesPast4GiB(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a file with a hole would be filled in")
	}
	path := filepath.Join(t.TempDir(), "a.npz")
	file, err := os.Create(path)
	require.NoError(t, err)
	defer func() { require.NoError(t, file.Close()) }()
	zeros := checksumOf(make([]byte, 1<<10))
	for zeros.size < 1<<32 {
		zeros = zeros.then(zeros)
	}
	z := zipWriter{out: file}
	require.NoError(t, z.seal("hole", ndarray.DType{Kind: ndarray.Float, Size: 8}, zeros))
	require.NoError(t, z.add("after", ndtest.Array("<f8", "(1,)", 7.0), checksum{}))
	require.NoError(t, z.close())

	source, err := ndtest.Format(Open).Open(t, path, formats.Options{"array": "hole"})
	require.NoError(t, err)
	assert.EqualValues(t, 1<<29, source.Info().Rows)
	archive, err := zip.OpenReader(path)
	require.NoError(t, err)
	defer func() { require.NoError(t, archive.Close()) }()
	after, err := archive.Open("after.npy")
	require.NoError(t, err)
	content, err := io.ReadAll(after)
	require.NoError(t, err)
	assert.Equal(t, ndtest.Array("<f8", "(1,)", 7.0), content)
	assert.Equal(t, "[7.] 4294967424\n", testenv.Python(t,
		"import sys, numpy; f = numpy.load(sys.argv[1]); print(f['after'], f.zip.getinfo('hole.npy').file_size)", path))
}
