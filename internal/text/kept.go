package text

import "io"

// Keeping returns the same text for one goroutine that looks at its first lines
// again and again. Of a stream, it keeps what was read of the first size bytes.
// The caller must call done, and then use it no more.
func (f *File) Keeping(size int) (keeping *File, done func(), err error) {
	if !f.streamed {
		return f, func() {}, nil
	}
	source, err := f.readFrom(0)
	if err != nil {
		return nil, nil, err
	}
	same := *f
	same.kept = &kept{file: f, source: source, text: make([]byte, 0, size)}
	return &same, func() { _ = source.Close() }, nil
}

// kept is the start of a stream's text.
type kept struct {
	file   *File
	source io.Reader
	text   []byte
	// err is what stopped the source.
	err error
}

// extend decodes the text up to an offset, as far as there is room.
func (k *kept) extend(to int64) {
	for end := int(min(to, int64(cap(k.text)))); len(k.text) < end && k.err == nil; {
		var n int
		n, k.err = k.source.Read(k.text[len(k.text):end])
		k.text = k.text[:len(k.text)+n]
	}
}

// replay reads kept text, and decodes the stream again only to go past that.
type replay struct {
	*kept
	at   int64
	rest io.ReadCloser
}

func (r *replay) Read(p []byte) (n int, err error) {
	if r.extend(r.at + int64(len(p))); r.at < int64(len(r.text)) {
		n = copy(p, r.text[r.at:])
		r.at += int64(n)
		return n, nil
	}
	if r.err != nil {
		return 0, r.err
	}
	if r.rest == nil {
		if r.rest, err = r.file.readFrom(r.at); err != nil {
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
