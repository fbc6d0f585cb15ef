package ignite

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/ignite/internal/thin"
)

const changedAdvice = "run again when nothing writes to the cache and no node comes or goes"

// describe fills in the Info, and holds the cache to what was declared.
func (s *source) describe() error {
	l, info := &s.layout, &s.info
	if info.Type = blocks.Float64; l.is32Bit {
		info.Type = blocks.Float32
	}
	info.Notes, info.ShapeHint = s.notes(), l.selection.ShapeHint()
	switch {
	case s.entries > blocks.MaxDimension:
		return fmt.Errorf("it counts %d entries, and the limit is 2^62", s.entries)
	case s.declared != formats.Unknown && s.declared != s.entries:
		return fmt.Errorf("it has %d entries, but entries=%d was given", s.entries, s.declared)
	case len(s.partitions) > 0 && int(s.query.Partition) >= len(s.partitions):
		return fmt.Errorf("option partition=%d must be below its %d partitions", s.query.Partition, len(s.partitions))
	case l.isCells():
		info.Sparse, info.Indexed, info.Entries = true, true, s.entries
		info.Rows, info.InferredRows = s.rows, s.rows == formats.Unknown
		info.Cols, info.InferredCols = s.cols, s.cols == formats.Unknown
		return nil
	case s.rows != formats.Unknown && s.rows != s.entries:
		return fmt.Errorf("it has %d entries, but rows=%d was given", s.entries, s.rows)
	case s.cols != formats.Unknown && s.cols != l.width:
		return fmt.Errorf("its rows have %d values, but cols=%d was given", l.width, s.cols)
	}
	info.Rows, info.Cols, info.Scattered = s.entries, l.width, true
	info.Vector = !l.isList && l.columns == nil
	return nil
}

func (s *source) notes() []string {
	l, from := &s.layout, "rows by key"
	if l.isCells() {
		from = fmt.Sprintf("cells by the key's fields %q and %q", l.indices[0], l.indices[1])
	} else if l.indices != nil {
		from = fmt.Sprintf("rows by the field %q", l.indices[0])
	}
	notes := []string{fmt.Sprintf("%s, from %d", from, s.base)}
	if l.path != nil {
		notes = append(notes, fmt.Sprintf("values from the field %q", strings.Join(l.path, ".")))
	}
	if notes = append(notes, l.selection.Notes()...); s.entries == 0 {
		notes = append(notes, "the cache is empty")
	}
	switch {
	case s.query.Partition != thin.AllPartitions:
		notes = append(notes, fmt.Sprintf("only partition %d, and zeros for the rest", s.query.Partition))
	case s.query.Local:
		notes = append(notes, "only what one node holds, and zeros for the rest")
	}
	return notes
}

// Finish is where a scan that lost entries, as Ignite's may without a word, is found out.
func (s *source) Finish(total formats.Tally) (formats.Info, error) {
	info := s.info
	info.Notes = slices.Concat(info.Notes, s.rules.MissingNotes(total.Missing))
	var err error
	switch {
	case s.isPartial():
	case !info.Sparse:
		err = s.checkRows(total)
	case total.Records != s.entries:
		err = s.miscount(total)
	}
	if err != nil {
		return info, s.named(err)
	}
	if !info.Sparse {
		return info, nil
	}
	if s.base == 0 && !total.Survey.ZeroBased && total.Records > 0 {
		const hint = "no index is 0, so add base=1 if they start at 1"
		info.Notes, info.ShapeHint = append(info.Notes, hint), hint
	}
	return info.Counted(total), nil
}

func (s *source) miscount(total formats.Tally) error {
	return fmt.Errorf("it has %d entries, but a scan gave %d: %s", s.entries, total.Records, changedAdvice)
}

// hashOfRow is SplitMix64. The sum of the hashes tells whether each row came
// once, in no memory and wherever the partitions were scanned.
func hashOfRow(row int64) uint64 {
	x := uint64(row+1) * 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// checkRows names the row that is missing or repeated, if there is just one.
func (s *source) checkRows(total formats.Tally) error {
	rows := max(s.entries, total.Rows)
	excess, surplus := total.Records-rows, total.Digest
	if excess < -1 || excess > 1 {
		return s.miscount(total)
	}
	for row := range rows {
		surplus -= hashOfRow(row)
	}
	if excess == 0 && surplus == 0 && rows == s.entries {
		return nil
	}
	for row := int64(0); excess != 0 && row < rows; row++ {
		switch {
		case uint64(excess)*hashOfRow(row) != surplus:
		case excess > 0:
			return fmt.Errorf("row %d came twice: %s", row+s.base, changedAdvice)
		case total.Records < s.entries:
			return fmt.Errorf("row %d is missing from the scan: %s", row+s.base, changedAdvice)
		default:
			return fmt.Errorf("row %d is missing: %s", row+s.base, s.everyRowAdvice())
		}
	}
	if total.Records != s.entries {
		return s.miscount(total)
	}
	return errors.New("some rows are missing and others came twice: " + s.everyRowAdvice())
}

func (s *source) everyRowAdvice() string {
	return fmt.Sprintf("rows must be numbered from %d, each once and with no gap; base=%d starts them at %[2]d", s.base, 1-s.base)
}
