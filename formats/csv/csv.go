// Package csv owns tables: text whose cells are separated by commas, semicolons,
// tabs or spaces, with any header, title rows and label columns.
//
// Open decides the layout from the first rows. Splits then finds where rows
// start and how many come before each split, and Scan parses the splits, each
// by itself. A row that contradicts the layout is an error.
package csv

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/mtd"
	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/internal/text"
)

// Name is the format's name in format= and in messages.
const Name = "csv"

// keptBytes of a compressed file hold the sample of all but the widest tables.
const keptBytes = 512 << 10

type source struct {
	*storage.Input
	*layout
	file *text.File
	// body is the text from the first row on.
	body *text.File
	info formats.Info
	// isPart says that a declared count of rows is not that of this file.
	isPart bool
}

// Recognize reports whether the start of a file is text that may hold numbers.
func Recognize(head []byte) bool {
	// JSON and XML have commas and spaces too.
	isMarkup := bytes.IndexAny(bytes.TrimSpace(head), "{<") == 0
	return !isMarkup && bytes.IndexByte(head, 0) < 0 && bytes.ContainsAny(head, "0123456789")
}

// Open returns a formats.Scanner that owns in.
func Open(in *storage.Input, opts formats.Options) (formats.Source, error) {
	return OpenHinted(in, opts, "")
}

// OpenHinted is Open for a file that could be in another format. The hint says
// so in the summary, and if its shape does not fit.
func OpenHinted(in *storage.Input, opts formats.Options, hint string) (formats.Source, error) {
	ctx := context.Background() // The sample is bounded.
	meta, err := mtd.Read(in.FS(), in.Name())
	if err != nil {
		return nil, err
	}
	set, err := parseSettings(opts, meta)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", in.Name(), err)
	}
	file, start, done, err := openText(in)
	if err != nil {
		return nil, err
	}
	defer done()
	y, err := findLayout(ctx, start, set)
	if err != nil {
		return nil, locate(ctx, start, err)
	}
	s := newSource(in, file, y, y.bodyAt)
	if s.info.ShapeHint == "" && hint != "" {
		s.info.ShapeHint, s.info.Notes = hint, append(s.info.Notes, hint)
	}
	if _, atMost := file.Size(); y.rows <= atMost {
		s.info.Rows = y.rows
	}
	if y.small {
		body := start.From(y.bodyAt)
		counted := y.count(ctx, body, body.Span())
		if counted.err != nil {
			return nil, locate(ctx, start, counted.err)
		}
		s.info.Rows = counted.rows + y.trailing(counted.emptyAfter)
		if err := s.checkRows(s.info.Rows); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// openText returns the text of in, and the same for looking at its start until done.
func openText(in *storage.Input) (file, start *text.File, done func(), err error) {
	if file, err = text.Open(in); err != nil {
		return nil, nil, nil, err
	}
	if head := file.Head(); bytes.Count(head, []byte{0}) > len(head)/4 {
		return nil, nil, nil, fmt.Errorf("%s is not a table of text: it is binary, or UTF-16 without a byte order mark", in.Name())
	}
	start, done, err = file.Keeping(keptBytes)
	return file, start, done, err
}

func newSource(in *storage.Input, file *text.File, y *layout, bodyAt int64) *source {
	return &source{Input: in, layout: y, file: file, body: file.From(bodyAt), info: formats.Info{
		Name: in.Name(), Format: Name, Rows: formats.Unknown, Cols: int64(y.values), Type: blocks.Float64, Untyped: true,
		Notes: append(file.Notes(), y.notes...), ShapeHint: y.selection.ShapeHint(),
	}}
}

func (s *source) Info() formats.Info { return s.info }

func (s *source) Finish(total formats.Tally) (formats.Info, error) {
	info, _ := s.FinishParts(total)
	return info, s.checkRows(total.Rows)
}

func (s *source) FinishParts(total formats.Tally) (formats.Info, error) {
	info := s.info
	info.Rows, info.Entries = total.Rows, total.Records
	info.Notes = slices.Concat(info.Notes, s.MissingNotes(total.Missing))
	return info, nil
}

func (s *source) checkRows(found int64) error {
	switch {
	case s.rows == formats.Unknown || s.rows == found:
		return nil
	case s.meta != nil && s.meta.Rows == s.rows:
		return fmt.Errorf("%s has %d rows, but %s says %d: correct or remove the metadata", s.Name(), found, s.meta.Path, s.rows)
	}
	return fmt.Errorf("%s has %d rows, but rows=%d", s.Name(), found, s.rows)
}
