package texttest

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/formats"
)

// Case is a file, perhaps with metadata, and how it is opened.
type Case struct {
	Content, Metadata string
	Options           formats.Options
}

// Save writes the case's files, and returns the path of its data.
func (c Case) Save(t testing.TB, name string) string {
	t.Helper()
	path := File(t, name, c.Content)
	if c.Metadata != "" {
		require.NoError(t, os.WriteFile(path+".mtd", []byte(c.Metadata), 0o600))
	}
	return path
}

// ReadInSplits reads a case whole and in splits of several sizes, all of which must
// give the same matrix or all an error.
func (c Case) ReadInSplits(t testing.TB, open Open, name string, sizes ...int64) (Matrix, error) {
	t.Helper()
	path := c.Save(t, name)
	want, wantErr := Read(t, open, path, c.Options, 1<<40)
	for _, size := range sizes {
		got, err := Read(t, open, path, c.Options, size)
		require.Equal(t, wantErr, err, "in splits of %d", size)
		require.Equal(t, want, got, "in splits of %d", size)
	}
	return want, wantErr
}

// ReadEveryWay reads a case in splits, with each line end and in each storage, all
// of which must give the same matrix.
func (c Case) ReadEveryWay(t testing.TB, open Open, name string) Matrix {
	t.Helper()
	want, err := c.ReadInSplits(t, open, name, 1, 7)
	require.NoError(t, err)
	ways := Stored(t, c.Content)
	ways["CRLF"], ways["CR"] = strings.ReplaceAll(c.Content, "\n", "\r\n"), strings.ReplaceAll(c.Content, "\n", "\r")
	ways["unended"] = strings.TrimSuffix(c.Content, "\n")
	for way, content := range ways {
		got, err := Case{content, c.Metadata, c.Options}.ReadInSplits(t, open, name, 5)
		require.NoError(t, err, way)
		got.Name, got.Notes = want.Name, want.Notes
		require.Equal(t, want, got, way)
	}
	return want
}

// Benchmark times opening a cached file, cutting it, and scanning it on one goroutine.
func Benchmark(b *testing.B, open Open, path string) {
	b.Helper()
	in := Input(b, path)
	b.SetBytes(in.Size())
	for b.Loop() {
		source, err := open(in, nil)
		require.NoError(b, err)
		scanner := source.(formats.Scanner)
		splits, err := scanner.Splits(b.Context(), 2<<20)
		require.NoError(b, err)
		for _, split := range splits {
			_, err := scanner.Scan(b.Context(), split, 1<<20, func(formats.Batch) error { return nil })
			require.NoError(b, err)
		}
	}
}

var unsigned = regexp.MustCompile(`([\r\n][ \t]*)([0-9])`)

// RequireSignsChangeNothing reads a case of one cell on each line in splits, and
// again with a + before each line, which only the parser of last resort takes.
func (c Case) RequireSignsChangeNothing(t testing.TB, open Open, name string) {
	t.Helper()
	c.Content = "\n" + c.Content
	path := c.Save(t, name)
	got, err := Read(t, open, path, c.Options, 3+int64(len(c.Content))/8)
	require.NoError(t, os.WriteFile(path, []byte(unsigned.ReplaceAllString(c.Content, "$1+$2")), 0o600))
	want, wantErr := Read(t, open, path, c.Options, 1<<40)
	require.Equal(t, wantErr == nil, err == nil, "%v, %v", wantErr, err)
	want.Notes, got.Notes = nil, nil
	require.Equal(t, want, got)
}
