package columnar

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/internal/columns"
	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/internal/text"
)

// Format is a kind of File.
type Format struct {
	Name string
	Open func(*storage.Input) (File, error)
}

const (
	pandasKey = "pandas"
	// CellsKey is the metadata that marks a file as cells. Its value is a CellsShape in JSON.
	CellsKey = "mapmm.cells"
	// IDsKey is the metadata that names a column of ids, which may be numbers under any name.
	IDsKey = "mapmm.ids"
)

// Heeds reports whether a key of a file's metadata matters.
func Heeds(key string) bool { return key == pandasKey || key == CellsKey || key == IDsKey }

// source is what the layouts have in common.
type source struct {
	*storage.Input
	format  Format
	opts    formats.Options
	rules   columns.Options
	file    File
	columns []Column
	// starts has the first row of each group, and then the number of rows.
	starts []int64
	info   formats.Info
}

// Open returns a formats.Scanner that owns in.
func Open(in *storage.Input, opts formats.Options, format Format) (formats.Source, error) {
	return open(in, opts, format, nil)
}

// open takes the table that leads a folder, if in is another of its parts.
func open(in *storage.Input, opts formats.Options, format Format, leader *table) (opened formats.Source, err error) {
	defer func() {
		if err != nil {
			opened, err = nil, fmt.Errorf("%s: %w", in.Name(), err)
		}
	}()
	s := &source{Input: in, format: format, opts: opts, info: formats.Info{Name: in.Name(), Format: format.Name}}
	if s.rules, err = columns.Parse(opts); err != nil {
		return nil, err
	}
	if s.file, err = format.Open(in); err != nil {
		return nil, err
	}
	schema := s.file.Schema()
	s.columns, s.starts = schema.Columns, []int64{0}
	for _, rows := range schema.Groups {
		if rows < 0 || rows > blocks.MaxDimension-s.rows() {
			return nil, errors.New("its count of rows is not from 0 to 2^62")
		}
		s.starts = append(s.starts, s.rows()+rows)
	}
	switch layout, given := opts["layout"]; {
	case layout == "cells", !given && schema.Metadata[CellsKey] != "":
		return openCells(s)
	case layout == "columns", !given:
		return openTable(s, leader)
	default:
		return nil, fmt.Errorf("option layout=%s must be columns or cells", layout)
	}
}

func (s *source) Info() formats.Info { return s.info }

func (s *source) rows() int64 { return s.starts[len(s.starts)-1] }

func (s *source) groups() int { return len(s.starts) - 1 }

func (s *source) rowsOf(group int) blocks.Range {
	return blocks.Range{From: s.starts[group], To: s.starts[group+1]}
}

// groupOf returns the group that holds a row.
func (s *source) groupOf(row int64) int {
	after, _ := slices.BinarySearch(s.starts, row+1)
	return after - 1
}

func (s *source) quoted(column int) string { return text.Quote([]byte(s.columns[column].Name)) }

// inChunk names the place of an error, but not the file.
func (s *source) inChunk(c Chunk, err error) error {
	rows := s.rowsOf(c.Group)
	return fmt.Errorf("column %s in rows %d to %d: %w", s.quoted(c.Column), rows.From+1, rows.To, err)
}

// named adds the file's name to any error.
func (s *source) named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", s.Name(), err)
}

// described returns the columns for the shared rules. numeric says which may be the matrix.
func (s *source) described(numeric func(Column) bool) []columns.Column {
	// An index that is a mere range is an object here, and has no column.
	var pandas struct {
		Index []json.RawMessage `json:"index_columns"`
	}
	_ = json.Unmarshal([]byte(s.file.Schema().Metadata[pandasKey]), &pandas) // Then no column is marked.
	index := map[string]bool{}
	if name, given := s.file.Schema().Metadata[IDsKey]; given {
		index[name] = true
	}
	for _, entry := range pandas.Index {
		if name := ""; json.Unmarshal(entry, &name) == nil {
			index[name] = true
		}
	}
	described := make([]columns.Column, len(s.columns))
	for i, c := range s.columns {
		described[i] = columns.Column{Name: c.Name, Numeric: numeric(c), Index: index[c.Name]}
	}
	return described
}

func (c Column) isScalarNumber() bool { return !c.List && c.Element.IsNumber() }

// valueType is Float32 if all the columns are.
func (s *source) valueType(some ...int) blocks.Type {
	if len(some) == 0 || slices.ContainsFunc(some, func(i int) bool { return !s.columns[i].Element.is(Float, 4) }) {
		return blocks.Float64
	}
	return blocks.Float32
}
