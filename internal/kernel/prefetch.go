package kernel

// Hardware prefetchers run only a few lines ahead, so memory would idle while the tiles compute
// and the tiles while it catches up. Instead each step of a tile prefetches one address of the
// data that comes next, at a pace that spreads it over the work in hand.

// minSegment is the fewest steps worth a turn of the tile's outer loop.
const minSegment = 8

// lookahead is what the next sweep will read of each operand.
type lookahead struct{ a, b region }

// region is rows stretches of memory, each bytes long and stride bytes after the last.
type region struct {
	at                  uintptr
	rows, bytes, stride int
}

// walk is the prefetch arguments of a tileKernel.
type walk struct {
	at                         uintptr
	step, skip, panel, segment int
	tile, tiles                int // how far at moves from one tile to the next, and for how many
}

// regionOf returns the memory of up to rows × cols cells of m, from cell (i, j).
func regionOf[T Float](m *Matrix[T], i, j, rows, cols int) region {
	rows, cols = min(rows, m.Rows-i), min(cols, m.Cols-j)
	if rows <= 0 || cols <= 0 {
		return region{}
	}
	size := sizeOf[T]()
	at := addressOf(m.Data) + uintptr((i*m.RowStride+j*m.ColStride)*size)
	if m.isRowMajor() {
		return region{at, rows, cols * size, m.RowStride * size}
	}
	return region{at, cols, rows * size, m.ColStride * size}
}

// take cuts up to rows rows off the front of r.
func (r *region) take(rows int) region {
	front := *r
	front.rows = min(rows, r.rows)
	r.at += uintptr(front.rows * r.stride)
	r.rows -= front.rows
	return front
}

// plan shares the tiles of a sweep between the operands, in proportion to their bytes.
func (l *lookahead) plan(tiles, panels, depth int) (a, b walk) {
	forB := 0
	if ofA, ofB := l.a.rows*l.a.bytes, l.b.rows*l.b.bytes; ofB > 0 {
		forB = tiles - ceilDiv(tiles*ofA, ofA+ofB)
	}
	return l.a.spread(tiles-forB, panels, depth), l.b.spread(forB, panels, depth)
}

// mirror returns one tile's walk that reads r as a tile reads a row-major b in place: down its
// rows, one panel after another.
func (r region) mirror(panelBytes int) walk {
	return walk{
		at: r.at, step: r.stride, skip: -r.rows * r.stride, panel: panelBytes, segment: r.rows, tiles: min(1, r.rows),
	}
}

// spread returns a walk through r that lasts at most the given number of tiles.
func (r *region) spread(tiles, panels, depth int) walk {
	if tiles == 0 || depth < minSegment || r.rows < panels { // with so much work for each row, its misses do not count
		return walk{}
	}
	rowsPerPanel := min(ceilDiv(r.rows, tiles*panels), depth/minSegment)
	segment := depth / rowsPerPanel
	step := min(lineBytes, ceilDiv(r.bytes+lineBytes/2, segment))
	return walk{
		at: r.at, step: step, skip: r.stride - segment*step, panel: rowsPerPanel * r.stride, segment: segment,
		tile: panels * rowsPerPanel * r.stride, tiles: min(tiles, ceilDiv(r.rows, rowsPerPanel*panels)),
	}
}

// Prefetch asks the cache for some addresses, which need not be valid, and does not wait for them.
func (s *Set[T]) Prefetch(addresses []uintptr) {
	if len(addresses) > 0 {
		s.fetch(&addresses[0], len(addresses))
	}
}
