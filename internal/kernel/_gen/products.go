package main

import "fmt"

// The contracts of the kernels are in contract.go of package kernel.

// The values of kernel.tileMode.
const (
	tileAdd    imm = 1
	tileResume imm = 2
)

// streamHeight is kernel.streamHeight.
const streamHeight = 4

// tile keeps rows × width vectors of c in registers while it walks along k. Each height has a
// loop of its own, and they share the rest.
func (w *writer) tile(heights []int, width int) string {
	name := w.kernel(fmt.Sprint("Tile", width*w.lanes()),
		"c, a, b *T, cRow, aRow, aCol, bRow, bPanel, rows, depth, panels, last, mode int, "+
			"ahead uintptr, aheadStep, aheadSkip, aheadPanel, segment int")
	tallest := heights[0]
	sum := func(i, j int) vec { return vec(i*width + j) }
	fromB := func(j int) vec { return sum(tallest, j) }
	factor := func(i int) vec { return sum(tallest+1, i%2) }

	aRows := w.multiples(w.stride("aRow"), tallest)
	aCol, bRow, aheadStep := w.stride("aCol"), w.stride("bRow"), w.arg("aheadStep")
	a, b, ahead, count, left := w.newGP(), w.newGP(), w.newGP(), w.newGP(), w.newGP()
	c, cRow := a, w.param("cRow") // c and a are never in use together
	eachRowOfC := func(loop string, body func()) {
		w.move(c, w.param("c"))
		w.move(count, w.param("rows"))
		w.label(loop)
		body()
		w.add(c, cRow)
		w.countDown(count, loop)
	}
	w.toBytes(cRow)
	w.toBytes(w.param("bPanel"))

	w.label("panel")
	eachRowOfC("fetch", func() {
		w.prefetchLines(c.at(0), width, level1)
		w.prefetch(c.at(width*w.vectorBytes-1), level1)
	})
	for v := range tallest * width {
		w.zero(vec(v))
	}
	w.jumpIf(w.param("mode"), unequal, tileResume, "start")
	w.move(c, w.param("c"))
	for i := range tallest {
		if i > 0 {
			w.jumpIf(w.param("rows"), equal, imm(i), "start")
			w.add(c, cRow)
		}
		for j := range width {
			w.load(sum(i, j), c.at(j*w.vectorBytes), whole)
		}
	}

	w.label("start")
	w.move(a, w.param("a"))
	w.move(b, w.param("b"))
	w.move(ahead, w.param("ahead"))
	w.move(left, w.param("depth"))
	w.label("segment")
	w.move(count, w.param("segment"))
	w.clamp(count, left)
	w.subtract(left, count)
	for _, height := range heights[1:] {
		w.jumpIf(w.param("rows"), equal, imm(height), fmt.Sprint("step", height))
	}
	for _, height := range heights {
		w.label(fmt.Sprint("step", height))
		for j := range width {
			w.load(fromB(j), b.at(j*w.vectorBytes), whole)
		}
		for i := range height {
			w.loadFactor(factor(i), a.indexed(aRows[i], 0))
			for j := range width {
				w.fmaFactor(sum(i, j), factor(i), fromB(j))
			}
		}
		if height > streamHeight {
			w.prefetch(ahead.at(0), level2) // more would take load slots that a tall tile needs
		} else {
			w.prefetchLines(ahead.at(0), width, level2)
		}
		w.add(a, aCol)
		w.add(b, bRow)
		w.add(ahead, aheadStep)
		w.countDown(count, fmt.Sprint("step", height))
		w.jump("skip")
	}
	w.label("skip")
	w.add(ahead, w.param("aheadSkip"))
	w.jumpIf(left, unequal, imm(0), "segment")

	w.setPart(w.param("last"))
	w.prepareCanonical()
	eachRowOfC("row", func() {
		w.jumpIf(w.param("mode"), unequal, tileAdd, "store")
		for j := range width {
			w.plus(sum(0, j), sum(0, j), w.read(fromB(0), c.at(j*w.vectorBytes), extentOf(j, width, part)))
		}
		w.label("store")
		for j := range width {
			w.store(c.at(j*w.vectorBytes), w.canonical(sum(0, j)), extentOf(j, width, part))
		}
		w.jumpIf(count, equal, imm(1), "stored")
		w.comment("Move the next row into place.")
		for v := range (tallest - 1) * width {
			w.copy(vec(v), vec(v+width))
		}
	})

	w.label("stored")
	w.add(w.param("c"), imm(width*w.vectorBytes))
	w.move(count, w.param("bPanel"))
	w.add(w.param("b"), count)
	w.move(count, w.param("aheadPanel"))
	w.add(w.param("ahead"), count)
	w.countDown(w.param("panels"), "panel")
	w.end()
	return name
}

// dot keeps a cache line's worth of lanes for each of height rows.
func (w *writer) dot(height int) string {
	name := w.kernel(fmt.Sprint("Dot", height), "y, a, x *T, yRow, aRow, xRow, depth, groups int")
	width := lineBytes / w.vectorBytes
	sum := func(i, j int) vec { return vec(i*width + j) }
	fromA, fromX := vec(height*width), vec(height*width+1)

	y, yRow, aRow, xRow := w.arg("y"), w.stride("yRow"), w.stride("aRow"), w.stride("xRow")
	aRows, xRows := w.multiples(aRow, height), w.multiples(xRow, height)
	a, x, left := w.newGP(), w.newGP(), w.newGP()
	step := func(j int, e extent) {
		for i := range height {
			w.load(fromA, a.indexed(aRows[i], j*w.vectorBytes), e)
			w.fma(sum(i, j), fromA, w.read(fromX, x.indexed(xRows[i], j*w.vectorBytes), e))
		}
	}
	w.prepareCanonical()

	w.label("group")
	for v := range height * width {
		w.zero(vec(v))
	}
	w.move(a, w.param("a"))
	w.move(x, w.param("x"))
	w.move(left, w.param("depth"))
	perLine := imm(lineBytes / w.size)
	w.jumpIf(left, less, perLine, "tail")
	w.label("line")
	for j := range width {
		step(j, whole)
	}
	w.add(a, imm(lineBytes))
	w.add(x, imm(lineBytes))
	w.subtract(left, perLine)
	w.jumpIf(left, atLeast, perLine, "line")

	w.label("tail")
	for j := range width {
		w.jumpIf(left, less, imm(1), "fold")
		w.setPart(left)
		step(j, part)
		w.subtract(left, imm(w.lanes()))
	}

	w.label("fold")
	for i := range height {
		for half := width / 2; half > 0; half /= 2 {
			for j := range half {
				w.plus(sum(i, j), sum(i, j), sum(i, j+half))
			}
		}
		w.sumLanes(sum(i, 0))
		w.plus(sum(i, 0), sum(i, 0), w.read(fromA, y.at(0), single))
		w.store(y.at(0), w.canonical(sum(i, 0)), single)
		w.add(y, yRow)
	}
	w.addTimes(w.param("a"), aRow, height, left)
	w.addTimes(w.param("x"), xRow, height, left)
	w.countDown(w.param("groups"), "group")
	w.end()
	return name
}

// sparse keeps width vectors of one row of c in registers while it walks the row's entries.
func (w *writer) sparse(width int, last extent) string {
	kind := fmt.Sprint("Sparse", width*w.lanes())
	if last == single {
		kind = "Sparse1"
	}
	name := w.kernel(kind, "c, b, val *T, rows, ptr, col *int64, cRow, bRow, count, last int, rowBase, colBase, end int64")
	factor, spare := vec(width), vec(width+1)
	// Entries to prefetch ahead: enough lines in flight to cover the latency of memory.
	distance := min(32, max(8, 96*lineBytes/(width*w.vectorBytes)))
	if last == single {
		distance = 96
	}

	b, bRow, val, col, ptr, final := w.arg("b"), w.stride("bRow"), w.arg("val"), w.arg("col"), w.arg("ptr"), w.arg("end")
	bLast, c, entry, rowEnd, offset := w.stride("last"), w.newGP(), w.newGP(), w.newGP(), w.newGP()
	w.subtract(final, imm(1))
	w.move(offset, w.param("colBase"))
	w.multiply(offset, bRow)
	w.subtract(b, offset)
	w.add(bLast, b)
	w.subtract(bLast, imm(1))
	w.toBytes(w.param("cRow"))
	w.setPart(w.param("last"))
	w.prepareCanonical()
	w.move(entry, ptr.at(0))
	offsetOf := func(entry gp) index {
		w.move(offset, col.indexed(index{entry, 8}, 0))
		w.multiply(offset, bRow)
		return index{offset, 1}
	}

	w.label("row")
	w.move(c, w.param("rows"))
	w.move(c, c.at(0))
	w.subtract(c, w.param("rowBase"))
	w.multiply(c, w.param("cRow"))
	w.add(c, w.param("c"))
	for j := range width {
		w.load(vec(j), c.at(j*w.vectorBytes), extentOf(j, width, last))
	}
	w.move(rowEnd, ptr.at(8))
	w.jumpIf(entry, atLeast, rowEnd, "store")

	w.label("entry")
	w.move(offset, entry)
	w.add(offset, imm(distance))
	w.clamp(offset, final)
	upcoming := offsetOf(offset)
	if last != single {
		w.prefetch(bLast.indexed(upcoming, (width-1)*w.vectorBytes), level1)
	} else {
		// The entries themselves are most of the traffic, and the misses in b crowd out the CPU's own prefetches.
		w.prefetch(val.indexed(index{entry, w.size}, 256*w.size), level1)
		w.prefetch(col.indexed(index{entry, 8}, (256+distance)*8), level1)
	}
	w.add(offset, b)
	w.prefetchLines(offset.at(0), width, level1)
	offsetOf(entry)
	w.add(offset, b)
	w.loadFactor(factor, val.indexed(index{entry, w.size}, 0))
	for j := range width {
		w.fmaFactor(vec(j), factor, w.read(spare, offset.at(j*w.vectorBytes), extentOf(j, width, last)))
	}
	w.add(entry, imm(1))
	w.jumpIf(entry, less, rowEnd, "entry")

	w.label("store")
	for j := range width {
		w.store(c.at(j*w.vectorBytes), w.canonical(vec(j)), extentOf(j, width, last))
	}
	w.add(ptr, imm(8))
	w.add(w.param("rows"), imm(8))
	w.countDown(w.param("count"), "row")
	w.end()
	return name
}

// scatter adds each entry times a row of b to a row of c, in memory.
func (w *writer) scatter(last extent) string {
	kind := "Scatter"
	if last == single {
		kind = "Scatter1"
	}
	name := w.kernel(kind, "c, b, val *T, row, col *int64, cRow, bRow, count, vectors, last int")
	const distance = 24
	sum, factor, spare := vec(0), vec(1), vec(2)
	val, row, col, cRow, bRow, final := w.arg("val"), w.arg("row"), w.arg("col"), w.stride("cRow"), w.stride("bRow"), w.arg("count")
	entry, c, b, left := w.newGP(), w.newGP(), w.newGP(), w.newGP()
	locate := func(dst, indices, entry, stride gp, base string) {
		w.move(dst, indices.indexed(index{entry, 8}, 0))
		w.multiply(dst, stride)
		w.add(dst, w.param(base))
	}
	update := func(e extent) {
		w.load(sum, c.at(0), e)
		w.fmaFactor(sum, factor, w.read(spare, b.at(0), e))
		w.store(c.at(0), w.canonical(sum), e)
	}
	w.setPart(w.param("last"))
	w.prepareCanonical()
	w.subtract(final, imm(1))
	w.move(entry, imm(0))

	w.label("entry")
	w.move(c, entry)
	w.add(c, imm(distance))
	w.clamp(c, final)
	locate(c, row, c, cRow, "c")
	w.prefetch(c.at(0), level1)
	if last != single {
		w.prefetch(c.at(lineBytes), level1)
	}
	locate(c, row, entry, cRow, "c")
	locate(b, col, entry, bRow, "b")
	w.loadFactor(factor, val.indexed(index{entry, w.size}, 0))
	if last != single {
		w.move(left, w.param("vectors"))
		w.jumpIf(left, equal, imm(0), "last")
		w.label("vector")
		update(whole)
		w.add(c, imm(w.vectorBytes))
		w.add(b, imm(w.vectorBytes))
		w.countDown(left, "vector")
		w.label("last")
	}
	update(last)
	w.add(entry, imm(1))
	w.jumpIf(final, atLeast, entry, "entry")
	w.end()
	return name
}

// extentOf returns the extent of vector j in a row of width vectors.
func extentOf(j, width int, last extent) extent {
	if j == width-1 {
		return last
	}
	return whole
}

// read returns a source for the vector at an address, loading it into spare unless it is whole.
func (w *writer) read(spare vec, at address, e extent) source {
	if e == whole {
		return at
	}
	w.load(spare, at, e)
	return spare
}

func (w *writer) prefetchLines(from address, vectors int, into cacheLevel) {
	for range (vectors*w.vectorBytes + lineBytes - 1) / lineBytes {
		w.prefetch(from, into)
		from.offset += lineBytes
	}
}

// addTimes adds times*stride to dst.
func (w *writer) addTimes(dst operand, stride gp, times int, spare gp) {
	w.move(spare, imm(times))
	w.multiply(spare, stride)
	w.add(dst, spare)
}
