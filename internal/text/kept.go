package text

import (
	"bytes"
	"io"
)

// Keeping returns the same text with up to size bytes from the start of a stream
// in memory, for callers that look at its first lines again and again.
func (f *File) Keeping(size int64) (*File, error) {
	if !f.streamed {
		return f, nil
	}
	r, err := f.readFrom(0)
	if err != nil {
		return nil, err
	}
	defer r.Close() //nolint:errcheck // Reads report all that can go wrong.
	keeping := *f
	keeping.kept, err = io.ReadAll(io.LimitReader(r, size))
	keeping.keptAll = int64(len(keeping.kept)) < size
	return &keeping, err
}

// replay reads kept text, and decodes the stream only to go past that.
type replay struct {
	kept bytes.Reader
	file *File
	rest io.ReadCloser
}

func (f *File) replayFrom(offset int64) *replay {
	r := &replay{file: f}
	r.kept.Reset(f.kept[min(offset, int64(len(f.kept))):])
	return r
}

func (r *replay) Read(p []byte) (n int, err error) {
	if r.kept.Len() > 0 || r.file.keptAll {
		return r.kept.Read(p)
	}
	if r.rest == nil {
		if r.rest, err = r.file.readFrom(int64(len(r.file.kept))); err != nil {
			return 0, err
		}
	}
	return r.rest.Read(p)
}

func (r *replay) Close() error {
	if r.rest == nil {
		return nil
	}
	return r.rest.Close()
}
