package text

import (
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/storage"
)

// Output is a formats.PlacingSink for parts that are text as they are.
type Output struct {
	File *storage.Output
	// Entries counts those of all parts so far.
	Entries int64
	end     int64
}

// Create starts an output that begins with header, and is sure to take at
// least the given bytes.
func Create(path string, header []byte, atLeast int64) (*Output, error) {
	file, err := storage.Create(path, atLeast)
	if err != nil {
		return nil, err
	}
	out := &Output{File: file}
	if err := out.Add(header); err != nil {
		out.Abort()
		return nil, err
	}
	return out, nil
}

// Add appends some text.
func (o *Output) Add(text []byte) error { return o.place(text)() }

// Append implements formats.StreamSink.
func (o *Output) Append(part *formats.Part) error { return o.Place(part)() }

// Place implements formats.PlacingSink.
func (o *Output) Place(part *formats.Part) (write func() error) {
	o.Entries += part.Entries
	return o.place(part.Streams[0])
}

func (o *Output) place(text []byte) (write func() error) {
	at := o.end
	o.end += int64(len(text))
	return func() error {
		_, err := o.File.WriteAt(text, at)
		return err
	}
}

// Commit implements formats.Sink.
func (o *Output) Commit() error { return o.File.Commit(nil) }

// Abort implements formats.Sink.
func (o *Output) Abort() { o.File.Abort() }
