package mtd

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/internal/text/texttest"
)

func read(t testing.TB, content string) (*Metadata, error) {
	m, err := Read(storage.Local, strings.TrimSuffix(texttest.File(t, "x.mtd", content), ".mtd"))
	if m != nil {
		m.Path = filepath.Base(m.Path)
	}
	return m, err
}

func TestSpellings(t *testing.T) {
	want := Metadata{Path: "x.mtd", DataType: Matrix, Format: Text, Rows: 1 << 62, Cols: 4, NonZeros: formats.Unknown}
	for _, content := range []string{
		string(want.Encode()),
		`{"rows": 4611686018427387904, "cols": 4, "format": "text",}`,
		"\ufeff{\r\n" + `"rows": "4611686018427387904", "cols": 4.0, "nnz": "many", "format": "TEXT", "description": {"rows": [1]}} // note`,
		`{"rows": 4611686018427387904, "cols": 4, "format": "text", "author": "\"` + strings.Repeat("[", 99) + `"}`,
	} {
		m, err := read(t, content)
		require.NoError(t, err, content)
		m.ValueType = ""
		assert.Equal(t, want, *m)
	}
}

func TestSettings(t *testing.T) {
	want := Metadata{
		Path: "x.mtd", DataType: Matrix, ValueType: "double", Format: CSV, Rows: 3, Cols: 4, NonZeros: 5,
		BlockSize: 16, Header: new(true), Sep: "\t",
	}
	m, err := read(t, string(want.Encode()))
	require.NoError(t, err)
	assert.Equal(t, want, *m)

	m, err = read(t, `{"header": "FALSE", "fill": true, "default": -1.5, "naStrings": ["?", "x"], "indSep": "="}`)
	require.NoError(t, err)
	assert.Equal(t, Metadata{
		Path: "x.mtd", DataType: Matrix, Rows: -1, Cols: -1, NonZeros: -1,
		Header: new(false), Fill: new(true), Default: new(-1.5), Missing: []string{"?", "x"}, IndexSep: "=",
	}, *m)
}

func TestMetadataThatSparkSavedAsAFolder(t *testing.T) {
	data := filepath.Join(t.TempDir(), "x")
	require.NoError(t, os.Mkdir(data+".mtd", 0o700))
	for name, content := range map[string]string{"_SUCCESS": "", ".part-00000.crc": "crc", "part-00000": "", "part-00001": `{"rows": 3}`} {
		require.NoError(t, os.WriteFile(filepath.Join(data+".mtd", name), []byte(content), 0o600))
	}
	m, err := Read(storage.Local, data)
	require.NoError(t, err)
	assert.EqualValues(t, 3, m.Rows)
}

func TestFaults(t *testing.T) {
	deep := strings.Repeat("[", 40) + strings.Repeat("]", 40)
	for content, want := range map[string]string{
		storage.PendingMetadata:            "x is incomplete",
		"":                                 "x.mtd is not valid metadata",
		"{\n\"rows\": 3\n\"cols\": 4}":     "line 3",
		"null":                             `expected a JSON object, found "null"`,
		`{"rows": 1.5}`:                    `for "rows", found "1.5"`,
		`{"cols": -2}`:                     `for "cols", found "-2"`,
		`{"rows": 4611686018427387905}`:    "up to 2^62",
		`{"header": "maybe"}`:              `expected true or false for "header"`,
		`{"format": 3}`:                    `expected a string for "format"`,
		`{"a": ` + deep + `}`:              "deeper than the limit of 32",
		`{/* " ]]]]]]]]]]] */"a": ` + deep: "deeper than the limit of 32",
		"// \"\n" + deep:                   "deeper than the limit of 32",
		strings.Repeat(" ", maxSize+1):     "the limit for metadata is 256 KiB",
	} {
		_, err := read(t, content)
		assert.ErrorContains(t, err, want)
	}
}

func TestMetadataOutlivesCompressionOfItsData(t *testing.T) {
	data := strings.TrimSuffix(texttest.File(t, "x.ijv.mtd", `{"rows": 3}`), ".mtd")
	m, err := Read(storage.Local, data+".gz")
	require.NoError(t, err)
	assert.EqualValues(t, 3, m.Rows)

	// Now it describes another file.
	require.NoError(t, os.WriteFile(data, nil, 0o600))
	m, err = Read(storage.Local, data+".gz")
	require.NoError(t, err)
	assert.Nil(t, m)
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(`{"rows": 3, "cols": "4", /* c */ "nnz": -1, "format": "text", "a": [{}],} // d`))
	f.Fuzz(func(t *testing.T, content []byte) {
		if m, err := parse(content); err == nil {
			require.GreaterOrEqual(t, min(m.Rows, m.Cols, m.NonZeros), int64(formats.Unknown))
		}
	})
}
