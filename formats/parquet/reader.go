package parquet

import (
	"bytes"
	"errors"
	"fmt"
	"math/bits"
	"sync"

	"github.com/parquet-go/parquet-go/format"

	"github.com/mapmm/mapmm/formats/internal/columnar"
)

// reader implements columnar.Reader. Every cell, and every list that is empty or
// null, has a definition level, which says how much of it is there. In a list it
// also has a repetition level, which is 0 at the start of a row.
type reader struct {
	chunk
	memory *columnar.Memory
	// cell is the next one's position in the chunk.
	cell int64
	// nulls counts the cells of a null list that are still to come.
	nulls int64

	// page has undecoded levels left. ahead is where the next one is.
	page      *page
	ahead     mark
	undecoded int64
	content   content
	// decode is set when the page's first value is needed.
	decode     decoder
	dictionary dictionary

	repetitions, definitions levels

	compressed, decoded, indices columnar.Buffer
}

// levels is one kind of level of the current page.
type levels struct {
	runs hybrid
	// ready is decoded and not yet used.
	ready           []byte
	encoded, window columnar.Buffer
}

// spareReaders keeps a table of many short chunks from touching fresh memory for each.
var spareReaders = sync.Pool{New: func() any { return new(reader) }}

func (c chunk) newReader(at mark, m *columnar.Memory) *reader {
	r := spareReaders.Get().(*reader)
	*r = reader{
		chunk: c, memory: m, ahead: at, page: &page{mark: at}, content: newContent(m),
		dictionary:  dictionary{content: newContent(m), ends: m.NewBuffer()},
		repetitions: levels{encoded: m.NewBuffer(), window: m.NewBuffer()},
		definitions: levels{encoded: m.NewBuffer(), window: m.NewBuffer()},
		compressed:  m.NewBuffer(), decoded: m.NewBuffer(), indices: m.NewBuffer(),
	}
	return r
}

func (r *reader) Close() {
	r.content.close()
	r.dictionary.close()
	for _, b := range []*columnar.Buffer{
		&r.dictionary.ends, &r.compressed, &r.decoded, &r.indices,
		&r.repetitions.encoded, &r.repetitions.window, &r.definitions.encoded, &r.definitions.window,
	} {
		b.Free()
	}
	*r = reader{}
	spareReaders.Put(r)
}

// Open implements columnar.File.
func (f *file) Open(which columnar.Chunk, from int64, m *columnar.Memory) (columnar.Reader, error) {
	c, err := f.chunk(which)
	if err != nil {
		return nil, err
	}
	at, err := c.markBefore(from)
	for err == nil && at.first < from {
		var p *page
		if p, err = c.pageAt(at); err != nil || p.next().first > from {
			break
		}
		at = p.next()
	}
	r := c.newReader(at, m)
	for r.cell = at.first; err == nil && r.cell < from; {
		_, err = r.Next(int(min(columnar.RunCells, from-r.cell)))
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Next implements columnar.Reader.
func (r *reader) Next(most int) (columnar.Run, error) {
	if r.Element.Size == 0 {
		most = 1
	}
	run, err := r.next(most)
	if r.cell += int64(run.Len); err == nil && r.cell == r.rows*r.width && !r.exhausted() {
		err = columnar.ErrRagged
	}
	return run, r.page.explain(err)
}

func (r *reader) exhausted() bool {
	return len(r.definitions.ready) == 0 && r.undecoded == 0 && r.ahead.first == r.Levels
}

func (r *reader) next(most int) (run columnar.Run, err error) {
	if r.nulls > 0 {
		n := min(r.nulls, int64(most))
		r.nulls -= n
		return columnar.Nulls(int(n)), nil
	}
	if r.exhausted() {
		return run, columnar.ErrRagged
	}
	if err := r.decodeLevels(); err != nil {
		return run, err
	}
	defined := r.definitions.ready[:min(most, len(r.definitions.ready))]
	values := bytes.Count(defined, []byte{r.valueLevel})
	if r.List {
		if defined, values, err = r.takeLists(defined, values); err != nil {
			return run, err
		} else if len(defined) == 0 {
			return r.next(most)
		}
	}
	r.definitions.ready = r.definitions.ready[len(defined):]
	if run.Len = len(defined); values < run.Len {
		if run.Present, err = r.presence(defined); err != nil || values == 0 {
			return run, err
		}
	}
	if r.decode == nil {
		if r.decode, err = r.newDecoder(); err != nil {
			return run, err
		}
	}
	if run.Values, err = r.decode(values); r.Element.Kind == columnar.Decimal && r.Element.Size == 0 && len(run.Values) > columnar.MaxDecimalSize {
		err = fmt.Errorf("a decimal has %d bytes, above the limit of %d", len(run.Values), columnar.MaxDecimalSize)
	}
	return run, err
}

var errLevels = errors.New("its levels are damaged")

// presence turns definition levels into a Run's Present.
func (r *reader) presence(defined []byte) ([]byte, error) {
	var isValue [256]byte
	var highest byte
	isValue[r.valueLevel] = 1
	for i, level := range defined {
		defined[i], highest = isValue[level], max(highest, level)
	}
	if highest > r.valueLevel {
		return nil, errLevels
	}
	return defined, nil
}

// decodeLevels makes some levels ready. The chunk must not be exhausted.
func (r *reader) decodeLevels() error {
	if len(r.definitions.ready) > 0 {
		return nil
	}
	for r.undecoded == 0 {
		if err := r.nextPage(); err != nil {
			return err
		}
	}
	n := min(r.undecoded, columnar.RunCells)
	r.undecoded -= n
	if r.List {
		if err := r.repetitions.decode(n); err != nil {
			return err
		}
	}
	return r.definitions.decode(n)
}

func (l *levels) decode(n int64) (err error) {
	if l.ready, err = l.window.Take(n); err != nil {
		return err
	}
	return l.runs.levels(l.ready)
}

func (r *reader) nextPage() error {
	p, err := r.pageAt(r.ahead)
	if err != nil {
		return err
	}
	r.page, r.ahead, r.undecoded, r.decode = p, p.next(), p.levels(), nil
	if r.undecoded == 0 {
		return nil
	}
	// A column that is never null stores no levels.
	r.definitions.runs = hybrid{left: int(r.undecoded)}
	if p.kind == format.DataPageV2 {
		return r.startV2()
	}
	if err := r.content.load(r.chunk, p, 0, &r.compressed, r.memory); err != nil {
		return err
	}
	if r.List {
		if err := r.repetitions.startV1(&r.content.Stream, p.repeating, 1); err != nil {
			return err
		}
	}
	return r.definitions.startV1(&r.content.Stream, p.defining, r.valueLevel)
}

// startV1 copies the levels that the page's content goes on with.
func (l *levels) startV1(content *columnar.Stream, encoding format.Encoding, highest byte) error {
	if highest == 0 {
		return nil
	}
	if encoding != format.RLE {
		return fmt.Errorf("levels in the encoding %v are not supported", encoding)
	}
	stored, err := takePrefixed(content)
	if err == nil {
		stored, err = l.encoded.TakeKeeping(int64(len(stored)), stored)
	}
	l.runs = newHybrid(stored, uint(bits.Len8(highest)))
	return err
}

// startV2 reads the levels, which come first and are not compressed.
func (r *reader) startV2() error {
	repeated, defined := int64(r.page.repeatedSize), int64(r.page.definedSize)
	if min(repeated, defined) < 0 || repeated+defined > int64(min(r.page.storedSize, r.page.size)) {
		return errLevels
	}
	stored, err := r.definitions.encoded.Take(repeated + defined)
	if err == nil {
		_, err = r.in.ReadAt(stored, r.page.body)
	}
	if err != nil {
		return err
	}
	if r.repetitions.runs = newHybrid(stored[:repeated], 1); r.valueLevel > 0 {
		r.definitions.runs = newHybrid(stored[repeated:], uint(bits.Len8(r.valueLevel)))
	}
	return r.content.load(r.chunk, r.page, repeated+defined, &r.compressed, r.memory)
}
