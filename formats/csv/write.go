package csv

import (
	"bytes"
	"cmp"
	"fmt"
	"iter"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/saturate"
	"github.com/mapmm/mapmm/internal/text"
)

// flushBytes is how much text is gathered for one write.
const flushBytes = 256 << 10

// style is how a table is written.
type style struct {
	sep byte
	// header is 1 or 0 if the user said whether to write one, and else formats.Unknown.
	header int64
	// verbatim says not to keep spreadsheets from taking names for formulas.
	verbatim bool
}

// OutputOptions are the options that Create takes.
var OutputOptions = []string{"sep", "header", "names"}

func newStyle(path string, opts formats.Options) (style, error) {
	var t style
	sep, errSep := separatorOption(opts)
	var errHeader, errNames error
	t.header, errHeader = headerOption(opts)
	t.verbatim, errNames = named(opts, "names", map[string]bool{"safe": false, "verbatim": true})
	if err := cmp.Or(errSep, errHeader, errNames); err != nil {
		return t, fmt.Errorf("%s: %w", path, err)
	}
	if len(sep) > 1 || t.header > 1 {
		return t, fmt.Errorf("%s: a table is written with one character as sep=, and with header=true or false", path)
	}
	if extension := strings.ToLower(filepath.Ext(text.TrimCompression(path))); sep == "" && (extension == ".tsv" || extension == ".txt") {
		sep = "\t"
	}
	t.sep = cmp.Or(sep, ",")[0]
	return t, nil
}

// Create returns a formats.DenseSink or, for pairs, a formats.RankedSink.
func Create(path string, h formats.Header, opts formats.Options, scratch formats.Scratch) (formats.Sink, error) {
	t, err := newStyle(path, opts)
	switch {
	case err != nil:
		return nil, err
	case h.Pairs && h.Type == blocks.Float32:
		return createPairs[float32](path, h, t, scratch)
	case h.Pairs:
		return createPairs[float64](path, h, t, scratch)
	}
	labels := h.Labels
	// A vector is one column, as NumPy writes it.
	if h.Vector && h.Cols != 1 {
		h.Rows, h.Cols, labels = h.Cols, h.Rows, formats.Labels{}
		if h.Labels.Carry {
			labels.Rows = h.Labels.Cols
		}
	}
	// A value takes at least a digit and a separator.
	out, err := text.Create(path, nil, saturate.Mul(2, h.Rows, h.Cols))
	if err != nil {
		return nil, err
	}
	w := &writer{style: t, out: out, rows: h.Rows, cols: h.Cols, atRowStart: true}
	if t.header == 1 || t.header == formats.Unknown && (labels.Rows != nil || labels.Carry) {
		if err := w.writeHeader(labels); err != nil {
			out.Abort()
			return nil, err
		}
	}
	if h.Type == blocks.Float32 {
		return newSink[float32](w, labels), nil
	}
	return newSink[float64](w, labels), nil
}

// newSink spares parts the writer unless rows have ids.
func newSink[T blocks.Float](w *writer, labels formats.Labels) formats.Sink {
	e := encoder[T]{w.sep, w.cols}
	if labels.Rows == nil {
		return struct {
			encoder[T]
			*text.Output
		}{e, w.out}
	}
	w.nextID, w.stop = iter.Pull2(labels.Rows.All)
	return struct {
		encoder[T]
		*writer
	}{e, w}
}

type encoder[T blocks.Float] struct {
	sep  byte
	cols int64
}

func (encoder[T]) ColMajor() bool { return false }

func (e encoder[T]) Encode(part *formats.Part, at int64, values []T) {
	part.Streams[0] = text.AppendRows(part.Streams[0], values, e.sep, at, e.cols)
	part.Entries += int64(len(values))
}

// writer puts the names around encoded values. Ids are pulled one at a time, so
// any number of them takes no memory.
type writer struct {
	style
	out        *text.Output
	rows, cols int64
	nextID     func() ([]byte, error, bool)
	stop       func()
	atRowStart bool
	pending    []byte
}

func (w *writer) writeHeader(labels formats.Labels) error {
	if labels.Rows != nil {
		w.pending = append(w.appendName(w.pending, []byte(labels.Rows.Title)), w.sep)
	}
	names := func(yield func([]byte, error) bool) {
		// These are SystemDS's names, and cannot be taken for data.
		for j := range w.cols {
			if !yield(strconv.AppendInt([]byte("C"), j+1, 10), nil) {
				return
			}
		}
	}
	if labels.Cols != nil {
		names = labels.Cols.All
	}
	for name, err := range names {
		if err := cmp.Or(err, w.flush(flushBytes)); err != nil {
			return err
		}
		w.pending = append(w.appendName(w.pending, name), w.sep)
	}
	w.pending = append(bytes.TrimSuffix(w.pending, []byte{w.sep}), '\n')
	return w.flush(0)
}

// flush writes what is pending, if that is more than so many bytes.
func (w *writer) flush(above int) (err error) {
	if len(w.pending) > above {
		err = w.out.Add(w.pending)
		w.pending = w.pending[:0]
	}
	return err
}

func (w *writer) Append(part *formats.Part) error {
	for line := range bytes.Lines(part.Streams[0]) {
		if w.atRowStart {
			if err := w.startRow(w.sep); err != nil {
				return err
			}
		}
		w.pending, w.atRowStart = append(w.pending, line...), line[len(line)-1] == '\n'
	}
	return w.flush(flushBytes)
}

// startRow adds the next id, and the byte after it.
func (w *writer) startRow(after byte) error {
	id, err, _ := w.nextID()
	err = cmp.Or(err, w.flush(flushBytes))
	w.pending = append(w.appendName(w.pending, id), after)
	return err
}

func (w *writer) Commit() error {
	for row := int64(0); w.cols == 0 && row < w.rows; row++ {
		if err := w.startRow('\n'); err != nil {
			return err
		}
	}
	// Ids that are left over come as an error.
	_, err, _ := w.nextID()
	if err := cmp.Or(err, w.flush(0)); err != nil {
		return err
	}
	w.stop()
	return w.out.Commit()
}

func (w *writer) Abort() {
	w.stop()
	w.out.Abort()
}
