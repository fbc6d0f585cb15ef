package systemds

import (
	"cmp"
	"container/heap"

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

	rows cursors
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
	var taken []cursor
	for heap.Init(&b.rows); len(b.rows) > 0; {
		blockCol, count := b.rows[0].blockCol, int64(0)
		for taken = taken[:0]; len(b.rows) > 0 && b.rows[0].blockCol == blockCol; heap.Pop(&b.rows) {
			taken, count = append(taken, b.rows[0]), count+b.rows[0].count
		}
		if err := block(blockCol, count); err != nil {
			return err
		}
		for _, c := range taken {
			size := c.count * entrySize
			stored, err := b.read(c.from, min(size+segmentHeaderSize, c.end-c.from))
			if err == nil {
				err = row(c.row, stored[:size])
			}
			if err != nil {
				return err
			}
			if next := stored[size:]; len(next) > 0 {
				b.rows = append(b.rows, cursor{segmentAt(next), c.from + int64(len(stored)), c.end})
				heap.Fix(&b.rows, len(b.rows)-1)
			}
		}
	}
	b.spilled, b.recent = 0, b.recent[:0]
	return nil
}

func (b *band) close() {
	if b.file != nil {
		_ = b.file.Close() // Nothing in it is needed any more.
		b.file = nil
	}
}

// cursors is a heap, by block and then by row. Cursors go in and out without
// Push and Pop's values, each of which would cost an allocation.
type cursors []cursor

func (c cursors) Len() int { return len(c) }

func (c cursors) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(c[i].blockCol, c[j].blockCol), cmp.Compare(c[i].row, c[j].row)) < 0
}

func (c cursors) Swap(i, j int) { c[i], c[j] = c[j], c[i] }

func (c *cursors) Push(x any) { *c = append(*c, x.(cursor)) }

func (c *cursors) Pop() any {
	*c = (*c)[:len(*c)-1]
	return nil
}
