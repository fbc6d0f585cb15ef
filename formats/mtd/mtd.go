// Package mtd owns SystemDS's metadata: the JSON in a file named after the
// data, with .mtd added.
package mtd

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tailscale/hujson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/internal/text"
)

const (
	// maxSize is far above any matrix's metadata. It is below the limit on other
	// headers because the parser's tree is about 100 times the size of its input.
	maxSize  = 256 << 10
	maxDepth = 32
)

// The values of DataType and Format that describe text cells.
const (
	Matrix = "matrix"
	Text   = "text"
)

// Metadata is what a .mtd file says of its data.
type Metadata struct {
	// Path is where the metadata was read from.
	Path string
	// DataType is "matrix", "tensor", "frame" or "scalar".
	DataType string
	// Format is SystemDS's name for it, such as "text" or "mm", or empty.
	Format string
	// Rows, Cols and NonZeros may be formats.Unknown. NonZeros is only a hint.
	Rows, Cols, NonZeros int64
}

// Read returns the metadata that lies beside the data at path, or nil if none does.
func Read(files storage.FS, path string) (*Metadata, error) {
	if !storage.Exists(files, path + storage.MetadataSuffix) {
		// gzip renames the data and leaves the metadata as it was.
		path = text.TrimCompression(path)
		if storage.Exists(files, path) || !storage.Exists(files, path+storage.MetadataSuffix) {
			return nil, nil
		}
	}
	in, err := storage.OpenIn(files, path + storage.MetadataSuffix)
	if err != nil {
		return nil, err
	}
	defer in.Close() //nolint:errcheck // Reads report all that can go wrong.
	if in.Size() > maxSize {
		return nil, fmt.Errorf("%s has %d bytes, and the limit for metadata is %d KiB", in.Name(), in.Size(), maxSize>>10)
	}
	content, err := io.ReadAll(transform.NewReader(io.NewSectionReader(in, 0, in.Size()), unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, err
	}
	if string(content) == storage.PendingMetadata {
		return nil, fmt.Errorf("%s is incomplete: %s says that the job that wrote it did not finish; run that job again", path, in.Name())
	}
	m, err := parse(content)
	if err != nil {
		return nil, fmt.Errorf("%s is not valid metadata: %w", in.Name(), err)
	}
	m.Path = in.Name()
	return m, nil
}

func parse(content []byte) (*Metadata, error) {
	if tooDeep(content) {
		return nil, fmt.Errorf("it nests deeper than the limit of %d", maxDepth)
	}
	// The newline ends a comment on the last line.
	content, err := hujson.Standardize(append(content, '\n'))
	if err != nil {
		return nil, errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
	}
	var keys map[string]json.RawMessage
	if json.Unmarshal(content, &keys) != nil || keys == nil {
		return nil, fmt.Errorf("expected a JSON object, found %s", text.Quote(bytes.TrimSpace(content)))
	}
	m := &Metadata{DataType: Matrix}
	for _, err := range []error{
		word(keys, "data_type", &m.DataType), word(keys, "format", &m.Format),
		count(keys, "rows", &m.Rows), count(keys, "cols", &m.Cols),
	} {
		if err != nil {
			return nil, err
		}
	}
	if count(keys, "nnz", &m.NonZeros) != nil {
		m.NonZeros = formats.Unknown
	}
	return m, nil
}

func word(keys map[string]json.RawMessage, key string, dst *string) error {
	if raw, ok := keys[key]; ok && json.Unmarshal(raw, dst) != nil {
		return fmt.Errorf("expected a string for %q, found %s", key, text.Quote(raw))
	}
	*dst = strings.ToLower(*dst)
	return nil
}

// count reads a number, quoted or not. SystemDS too writes -1 for an unknown one.
func count(keys map[string]json.RawMessage, key string, dst *int64) error {
	raw, ok := keys[key]
	if !ok {
		*dst = formats.Unknown
		return nil
	}
	if *dst, ok = text.ParseWhole(bytes.Trim(raw, `"`)); !ok || *dst < formats.Unknown || *dst > blocks.MaxDimension {
		return fmt.Errorf("expected a whole number up to 2^62 for %q, found %s", key, text.Quote(raw))
	}
	return nil
}

// tooDeep looks at the nesting before the parser does, which recurses without limit.
func tooDeep(content []byte) bool {
	skipTo := func(from int, end string) int {
		if i := bytes.Index(content[from:], []byte(end)); i >= 0 {
			return from + i + len(end) - 1
		}
		return len(content)
	}
	for i, depth := 0, 0; i < len(content); i++ {
		switch b := content[i]; {
		case b == '"':
			for i++; i < len(content) && content[i] != '"'; i++ {
				if content[i] == '\\' {
					i++
				}
			}
		case bytes.HasPrefix(content[i:], []byte("//")):
			i = skipTo(i+2, "\n")
		case bytes.HasPrefix(content[i:], []byte("/*")):
			i = skipTo(i+2, "*/")
		case b == '}' || b == ']':
			depth--
		case b == '{' || b == '[':
			if depth++; depth > maxDepth {
				return true
			}
		}
	}
	return false
}

// Encode returns the content of a .mtd file, in SystemDS's order and layout. It
// leaves out the author and the time, so that equal results have equal bytes.
func (m Metadata) Encode() []byte {
	return fmt.Appendf(nil, `{
    "data_type": %q,
    "value_type": "double",
    "rows": %d,
    "cols": %d,
    "nnz": %d,
    "format": %q
}`, m.DataType, m.Rows, m.Cols, m.NonZeros, m.Format)
}
