package all

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/csv"
	"github.com/mapmm/mapmm/formats/ignite"
	"github.com/mapmm/mapmm/formats/mtx"
	"github.com/mapmm/mapmm/formats/zarr"
	"github.com/mapmm/mapmm/internal/compress"
	"github.com/mapmm/mapmm/internal/storage"
)

// Target returns the output that a descriptor names: a file, which may be
// compressed, a folder, the like in S3, a pipe, or "-" for stdout. Its format comes from format=,
// or else from its extension. Nothing is written yet.
func Target(descriptor string) (formats.Target, error) {
	path, opts, err := parse(storage.Local, descriptor)
	if err != nil {
		return nil, err
	}
	f, why := byExtension(filepath.Clean(path)), "its extension names no format that is written, and there is no format="
	if hasTextExtension(path) {
		f = byName(csv.Name)
	}
	if name, given := opts["format"]; given {
		f, why = byName(name), fmt.Sprintf("format=%s is not supported", name)
	} else if f == nil && storage.IsOutlet(path) {
		// It is text, and keeps the shape and the sparsity without metadata.
		f = byName(mtx.Name)
	}
	switch {
	case ignite.IsURL(path):
		why = "a cache is only read"
	case strings.Contains(path, "://") && !storage.IsS3(path):
		why = "it is a URL of a kind that is not supported"
	case opts["id"] != "":
		return nil, fmt.Errorf("%s: id= belongs on the operand that has the ids, as in 'A.csv?id=%s'", path, opts["id"])
	case f != nil && f.isTree:
		if storage.IsOutlet(path) || compress.ByExtension(path) != nil {
			return nil, fmt.Errorf("cannot write %s: a Zarr array is a folder, so it is neither piped nor packed; codec= compresses its chunks", path)
		}
		return zarr.Target(path, opts)
	case f != nil && f.isWritten():
		if err := opts.AllowOutput(f.name, f.outputOptions...); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		return routeTo(target{path, f, opts})
	}
	return nil, fmt.Errorf("cannot write %s: %s; the formats that are written are %s", path, why, names(format.isWritten))
}

// IsStdout reports whether an output's descriptor stands for stdout.
func IsStdout(descriptor string) bool {
	path, _, err := parse(storage.Local, descriptor)
	return err == nil && storage.IsStdout(path)
}

// target is a plain file.
type target struct {
	path   string
	format *format
	opts   formats.Options
}

func (t target) Path() string { return t.path }

func (t target) Create(h formats.Header, scratch formats.Scratch) (formats.Sink, error) {
	if t.format.createWith != nil {
		return t.format.createWith(t.path, h, t.opts, scratch)
	}
	return t.format.create(t.path, h, scratch)
}
