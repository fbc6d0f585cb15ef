package parquet

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go/format"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/storage"
)

// idColumn is the rows' ids. It comes first in each row group, as Spark finds a
// group by its first column, so its size must be known before any value has a place.
type idColumn struct {
	*formats.Names
	groupRows int64
	// areIntegers says that every id is an int64 as Go prints one, so that nothing is lost by storing that.
	areIntegers, areText bool
	// sizes has the bytes of each group's chunk.
	sizes []int64
}

// surveyIDs returns nil if there are no names.
func surveyIDs(names *formats.Names, groupRows int64) (*idColumn, error) {
	if names == nil {
		return nil, nil
	}
	ids := &idColumn{Names: names, groupRows: groupRows, areIntegers: true, areText: true}
	for {
		ids.sizes = nil
		err := ids.eachPage(func(group int64, header, values []byte) error {
			if group == int64(len(ids.sizes)) {
				ids.sizes = append(ids.sizes, 0)
			}
			ids.sizes[group] += int64(len(header) + len(values))
			return nil
		})
		if !errors.Is(err, errNotInteger) {
			return ids, err
		}
		ids.areIntegers = false
	}
}

var errNotInteger = errors.New("the ids changed while they were being read")

func (ids *idColumn) column() outColumn {
	if ids.areIntegers {
		return outColumn{name: cmp.Or(ids.Title, "id"), physical: format.Int64}
	}
	return outColumn{name: cmp.Or(ids.Title, "id"), physical: format.ByteArray, isText: ids.areText}
}

func (ids *idColumn) chunkSize(group int64) int64 { return ids.sizes[group] }

func (ids *idColumn) eachPage(visit func(group int64, header, values []byte) error) error {
	var values []byte
	var row, first int64
	flush := func() error {
		err := visit(first/ids.groupRows, pageHeader(row-first, int64(len(values))), values)
		values, first = values[:0], row
		return err
	}
	for name, err := range ids.All {
		if err == nil {
			values, err = ids.encode(values, name)
		}
		if row++; err == nil && (len(values) >= pageBytes || row%ids.groupRows == 0) {
			err = flush()
		}
		if err != nil {
			return err
		}
	}
	if row == first {
		return nil
	}
	return flush()
}

func (ids *idColumn) encode(values, name []byte) ([]byte, error) {
	if !ids.areIntegers {
		ids.areText = ids.areText && utf8.Valid(name)
		return append(binary.LittleEndian.AppendUint32(values, uint32(len(name))), name...), nil
	}
	var digits [20]byte
	n, _ := strconv.ParseInt(string(name), 10, 64) // What is no integer does not print back.
	if !bytes.Equal(strconv.AppendInt(digits[:0], n, 10), name) {
		return nil, errNotInteger
	}
	return binary.LittleEndian.AppendUint64(values, uint64(n)), nil
}

// write stores each group's chunk so that it ends where the group's values start.
func (ids *idColumn) write(out *storage.Output, starts []int64) error {
	last, offset := int64(-1), int64(0)
	return ids.eachPage(func(group int64, header, values []byte) error {
		if group != last {
			last, offset = group, starts[group]-ids.sizes[group]
		}
		for _, part := range [][]byte{header, values} {
			if _, err := out.WriteAt(part, offset); err != nil {
				return err
			}
			offset += int64(len(part))
		}
		return nil
	})
}

// nameColumns returns the columns of a dense matrix. Readers need names that are text and that differ.
func nameColumns(h formats.Header, ids *idColumn, isList bool) (columns []outColumn, err error) {
	repeats := map[string]int{}
	add := func(c outColumn) {
		base := strings.ToValidUTF8(c.name, "\uFFFD")
		for c.name = base; repeats[c.name] > 0; repeats[base]++ {
			c.name = fmt.Sprintf("%s.%d", base, repeats[base])
		}
		repeats[c.name]++
		columns = append(columns, c)
	}
	if ids != nil {
		add(ids.column())
	}
	first := len(columns)
	addValues := func(name []byte) {
		add(outColumn{name: cmp.Or(string(name), fmt.Sprint("c", len(columns)-first+1)), physical: floatType(h.Type), isList: isList})
	}
	switch {
	case isList:
		addValues([]byte("values"))
	case h.Labels.Cols == nil:
		for range h.Cols {
			addValues(nil)
		}
	default:
		for name, err := range h.Labels.Cols.All {
			if err != nil {
				return nil, err
			}
			addValues(name)
		}
	}
	return columns, nil
}
