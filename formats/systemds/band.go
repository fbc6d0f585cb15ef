package systemds

import (
	"math"
	"slices"

	"github.com/mapmm/mapmm/formats"
)

// bandMemory is how much of a band is held before it moves to scratch.
const bandMemory = 2 << 20

// band holds the segments of one row of blocks. They come row after row, and
// leave block after block: a merge of the rows, each of which is in order.
type band struct {
	scratch formats.Scratch
	// The first spilled bytes lie in file, and the rest in recent.
	file    formats.ScratchFile
	spilled int64
	recent  []byte

	rows []cursor
	// last is the newest segment, which starts at lastAt and is in recent.
	last   segment
	lastAt int64
	// fetched holds what was last read back from the file.
	fetched []byte
}

// cursor is a row's next segment, whose entries start at from. The row ends at end.
type cursor struct {
	segment
	from, end int64
}

func (b *band) size() int64 { return b.spilled + int64(len(b.recent)) }

func (b *band) add(s segment, entries []byte) error {
	newRow := len(b.rows) == 0 || s.row != b.last.row
	if !newRow && s.blockCol == b.last.blockCol {
		// Parts may be cut anywhere.
		b.last.count += s.count
		b.last.appendTo(b.recent[:b.lastAt-b.spilled])
	} else {
		if err := b.spill(); err != nil {
			return err
		}
		b.last, b.lastAt = s, b.size()
		b.recent = s.appendTo(b.recent)
	}
	if newRow {
		b.rows = append(b.rows, cursor{from: b.size()})
	}
	b.recent = append(b.recent, entries...)
	row := &b.rows[len(b.rows)-1]
	if row.end = b.size(); row.from == b.lastAt+segmentHeaderSize {
		row.segment = b.last
	}
	return nil
}

func (b *band) spill() error {
	if len(b.recent) < bandMemory {
		return nil
	}
	if b.file == nil {
		b.file = b.scratch.NewFile()
	}
	_, err := b.file.WriteAt(b.recent, b.spilled)
	b.spilled, b.recent = b.size(), b.recent[:0]
	return err
}

// read returns bytes of the band, which are valid until the next call.
func (b *band) read(from, n int64) ([]byte, error) {
	if from >= b.spilled {
		return b.recent[from-b.spilled:][:n], nil
	}
	inFile := min(n, b.spilled-from)
	if int64(cap(b.fetched)) < n {
		b.fetched = make([]byte, 2*n)
	}
	_, err := b.file.ReadAt(b.fetched[:inFile], from)
	return append(b.fetched[:inFile], b.recent[:n-inFile]...), err
}

// drain empties the band. For each block that has entries, it calls block with
// their count, and then row for each row that has some.
func (b *band) drain(block func(blockCol, count int64) error, row func(row int64, entries []byte) error) error {
	// Groups of rows that have nothing in a block are passed over at once.
	const groupRows = 32
	groups := slices.Collect(slices.Chunk(b.rows, groupRows))
	next := make([]int64, len(groups))
	for g, group := range groups {
		next[g] = nextBlock(group)
	}
	var taken []*cursor
	for len(next) > 0 {
		blockCol, count := slices.Min(next), int64(0)
		if blockCol == exhausted {
			break
		}
		taken = taken[:0]
		for g, group := range groups {
			for i := 0; next[g] == blockCol && i < len(group); i++ {
				if group[i].blockCol == blockCol {
					taken, count = append(taken, &group[i]), count+group[i].count
				}
			}
		}
		if err := block(blockCol, count); err != nil {
			return err
		}
		for _, c := range taken {
			if err := b.advance(c, row); err != nil {
				return err
			}
		}
		for g, group := range groups {
			if next[g] == blockCol {
				next[g] = nextBlock(group)
			}
		}
	}
	b.rows, b.spilled, b.recent = b.rows[:0], 0, b.recent[:0]
	return nil
}

// exhausted is the block of a cursor at the end of its row.
const exhausted = math.MaxInt64

func nextBlock(rows []cursor) int64 {
	least := int64(exhausted)
	for i := range rows {
		least = min(least, rows[i].blockCol)
	}
	return least
}

// advance gives a cursor's entries to use, and moves it to its next segment.
func (b *band) advance(c *cursor, use func(row int64, entries []byte) error) error {
	size := c.count * entrySize
	stored, err := b.read(c.from, min(size+segmentHeaderSize, c.end-c.from))
	if err != nil {
		return err
	}
	if c.from += int64(len(stored)); c.from < c.end {
		c.segment = segmentAt(stored[size:])
	} else {
		c.blockCol = exhausted
	}
	return use(c.row, stored[:size])
}

func (b *band) close() {
	if b.file != nil {
		_ = b.file.Close() // Nothing in it is needed any more.
		b.file = nil
	}
}
