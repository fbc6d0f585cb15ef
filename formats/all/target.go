package all

import (
	"fmt"
	"strings"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/internal/text"
)

// Target returns the output that a descriptor names. Its format comes from
// format=, or else from its extension. Nothing is written yet.
func Target(descriptor string) (formats.Target, error) {
	path, opts, err := parse(storage.Local, descriptor)
	if err != nil {
		return nil, err
	}
	f, why := byExtension(path), "its extension names no format that is written, and there is no format="
	if name, given := opts["format"]; given {
		f, why = byName(name), fmt.Sprintf("format=%s is not supported", name)
	}
	switch {
	case strings.Contains(path, "://"):
		why = "it is a URL, and not a local file"
	case text.TrimCompression(path) != path:
		why = "output is not compressed"
	case f != nil && f.isWritten():
		if err := opts.Allow(f.name+" output", f.outputOptions...); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		return target{path, f, opts}, nil
	}
	return nil, fmt.Errorf("cannot write %s: %s; the formats that are written are %s", path, why, names(format.isWritten))
}

type target struct {
	path   string
	format *format
	opts   formats.Options
}

func (t target) Path() string { return t.path }

func (t target) Create(h formats.Header, scratch formats.Scratch) (formats.Sink, error) {
	if t.format.createWith != nil {
		return t.format.createWith(t.path, h, t.opts)
	}
	return t.format.create(t.path, h, scratch)
}
