package all

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/internal/text/texttest"
)

const (
	market   = "%%MatrixMarket matrix coordinate real general\n2 3 1\n1 1 1\n"
	bare     = "1 1 1\n2 3 1\n"
	metadata = `{"rows": 2, "cols": 3, "format": "text"}`
)

type files map[string]string

// enter makes the files in a new working folder.
func (f files) enter(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, content := range f {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Skip("this system does not allow the name: ", err)
		}
	}
}

func numpy(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "x.npy")
	target, err := Target(path)
	require.NoError(t, err)
	sink, err := target.Create(formats.Header{Rows: 2, Cols: 3, Type: blocks.Float64}, nil)
	require.NoError(t, err)
	require.NoError(t, sink.Commit())
	return texttest.Content(t, path)
}

func TestDetection(t *testing.T) {
	for _, c := range []struct {
		descriptor string
		files      files
		want       string
	}{
		{"x.txt?format=IJV&rows=2", files{"x.txt": bare}, "ijv"},
		{"x?format=mtx", files{"x": market, "x.mtd": metadata}, "mtx"},
		{"x.mtx", files{"x.mtx": bare, "x.mtx.mtd": metadata}, "ijv"},
		{"x", files{"x": market, "x.mtd": `{"rows": 2, "format": "mm"}`}, "mtx"},
		{"x.ijv", files{"x.ijv": market}, "mtx"},
		{"x.txt", files{"x.txt": "# rows\n1 2:0.5\n0 1:1"}, "libsvm"},
		{"rows.gz", files{"rows.gz": texttest.Gzip(t, "1 2:0.5\n")}, "libsvm"},
		{"x.tns.gz?base=1", files{"x.tns.gz": texttest.Gzip(t, bare)}, "tns"},
		{"out.x", files{"out.x": "% asym positive\n" + bare}, "edges"},
		{"x.ijv", files{"x.ijv": "1 1 1 1\n", "x.ijv.mtd": `{"data_type": "tensor", "format": "text"}`}, "tns"},
		{"x.csv", files{"x.csv": texttest.Gzip(t, "\n"+market)}, "mtx"},
		{"x.mtx", files{"x.mtx": numpy(t)}, "npy"},
		{"x.gz", files{"x.gz": texttest.Gzip(t, numpy(t))}, "npy"},
		{"X.IJV.GZ", files{"X.IJV.GZ": texttest.Gzip(t, "% MatrixMarket is another format\n"+bare)}, "ijv"},
		{"x?format=ijv", files{"x?format=ijv": market, "x": bare}, "mtx"},
		{"why?.ijv?cols=%33", files{"why?.ijv": bare}, "ijv"},
		{"x[1].ijv", files{"x[1].ijv": bare, "x1.ijv": market}, "ijv"},
	} {
		t.Run(c.descriptor, func(t *testing.T) {
			c.files.enter(t)
			source, err := Opener{}.Open(t.Context(), c.descriptor)
			require.NoError(t, err)
			assert.Equal(t, c.want, source.Info().Format)
			require.NoError(t, source.Verify())
			require.NoError(t, source.Close())
		})
	}
}

func TestRefusedInputs(t *testing.T) {
	const known = "; the formats that are read are npy, npz, mtx, "
	files{
		"hdf5.npy": "\x89HDF....", "words": "a b\n", "x.ijv": bare,
		"text.npz": bare,
		"odd":      bare, "odd.mtd": `{"format": "proto"}`,
		"pending.mtx": market, "pending.mtx.mtd": storage.PendingMetadata,
		"stale.mtx": market, "stale.mtx.mtd": metadata,
		"other.mtx": market, "other.mtx.mtd": `{"rows": 5, "cols": 3, "format": "mm"}`,
	}.enter(t)
	for descriptor, want := range map[string]string{
		"":                       "a file name is empty",
		"absent.mtx?rows=1":      "cannot read absent.mtx: ",
		"hdf5.npy":               "it is in hdf5 format" + known,
		"odd":                    `odd.mtd gives its format as "proto"` + known,
		"words":                  "neither its name nor its first bytes show its format" + known,
		"x.ijv?format=matlab":    "format=matlab is not supported" + known,
		"gs://bucket/x.npy":      "it is a URL",
		"text.npz":               "not a .npz archive",
		"pending.mtx?format=mtx": "pending.mtx is incomplete",
		"stale.mtx":              `stale.mtx is in mtx format, but stale.mtx.mtd says "text": remove the metadata, or add format=mtx`,
		"other.mtx":              "other.mtx is 2 x 3, but other.mtx.mtd says 5 x 3",
		"x.ijv?rows=2&rows=3":    "option rows is given twice",
		"x.ijv?rows=2&cols":      `expected an option as name=value`,
		"x.ijv?row=2":            `ijv has no option "row"`,
	} {
		_, err := Opener{}.Open(t.Context(), descriptor)
		assert.ErrorContains(t, err, want, descriptor)
	}
}

func TestTargets(t *testing.T) {
	files{}.enter(t)
	for descriptor, want := range map[string]string{"x.npy": "npy", "x.NPZ": "npz", "x.mm": "mtx", "x.ijv": "ijv", "x.txt?format=mtx": "mtx"} {
		got, err := Target(descriptor)
		require.NoError(t, err)
		assert.Equal(t, want, got.(target).format.name)
	}
	const known = "; the formats that are written are npy, npz, mtx, ijv"
	for descriptor, want := range map[string]string{
		"x":                 "cannot write x: its extension names no format that is written, and there is no format=" + known,
		"x.libsvm":          known,
		"x.npy?format=tns":  "format=tns is not supported" + known,
		"x.mtx.bz2":         "bzip2 is only read; use .gz or .zst",
		"gs://bucket/x.npy": "it is a URL",
		"x.ijv?rows=3":      `ijv output has no option "rows"`,
	} {
		_, err := Target(descriptor)
		require.ErrorContains(t, err, want)
	}
	left, err := os.ReadDir(".")
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestKeysInAnS3URLAreNotRepeated(t *testing.T) {
	for _, url := range []string{"s3://KEY:ses/ame@bucket/x.npy", "s3a://KEY:sesame@bucket/x.npy"} {
		_, readErr := Opener{}.Open(t.Context(), url)
		_, writeErr := Target(url)
		for _, err := range []error{readErr, writeErr} {
			require.EqualError(t, err, "an S3 URL has a login or a port before its bucket; give keys and the endpoint in the AWS_* variables")
		}
	}
}
