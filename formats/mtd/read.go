package mtd

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/internal/text"
)

// maxSize is far above any matrix's metadata. It is below the limit on other
// headers because the parser's tree is about 100 times the size of its input.
const maxSize = 256 << 10

type given struct {
	storage.FS
	metadata *Metadata
}

// Given returns files in which Read finds m, which may be nil, for any path. It
// is for data whose metadata does not lie beside it, such as a folder's parts.
func Given(files storage.FS, m *Metadata) storage.FS { return given{files, m} }

// Read returns the metadata that lies beside the data at path, or nil if none does.
func Read(files storage.FS, path string) (*Metadata, error) {
	if g, ok := files.(given); ok {
		if g.metadata == nil {
			return nil, nil
		}
		return new(*g.metadata), nil
	}
	if storage.Dir(path) == storage.S3Scheme {
		// What lies beside a bucket is another bucket.
		return nil, nil
	}
	if !storage.Exists(files, path+storage.MetadataSuffix) {
		// gzip renames the data and leaves the metadata as it was.
		plain := text.TrimCompression(path)
		if plain == path || storage.Exists(files, plain) || !storage.Exists(files, plain+storage.MetadataSuffix) {
			return nil, nil
		}
		path = plain
	}
	name := path + storage.MetadataSuffix
	var content []byte
	for _, piece := range pieces(files, name) {
		more, err := readPiece(files, piece, maxSize-int64(len(content)))
		if err != nil {
			return nil, err
		}
		content = append(content, more...)
	}
	if string(content) == storage.PendingMetadata {
		return nil, fmt.Errorf("%s is incomplete: %s says that the job that wrote it did not finish; run that job again", path, name)
	}
	m, err := parse(content)
	if err != nil {
		return nil, fmt.Errorf("%s is not valid metadata: %w", name, err)
	}
	m.Path = name
	return m, nil
}

// pieces returns the files that hold the JSON, which Spark saves as a folder.
func pieces(files storage.FS, path string) []string {
	if info, err := files.Stat(path); err != nil || !info.IsDir() {
		return []string{path}
	}
	// A folder that cannot be listed has no JSON, and that is the error.
	names, _ := files.List(path)
	names = slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, "part") })
	for i, name := range names {
		names[i] = storage.JoinPath(path, name)
	}
	return names
}

func readPiece(files storage.FS, path string, limit int64) ([]byte, error) {
	in, err := storage.OpenIn(files, path)
	if err != nil {
		return nil, err
	}
	defer in.Close() //nolint:errcheck // Reads report all that can go wrong.
	if in.Size() > limit {
		return nil, fmt.Errorf("%s has %d bytes, and the limit for metadata is %d KiB", path, in.Size(), maxSize>>10)
	}
	return io.ReadAll(transform.NewReader(io.NewSectionReader(in, 0, in.Size()), unicode.BOMOverride(transform.Nop)))
}
