package main

// pack copies one panel after another, each from top to bottom.
func (w *writer) pack() string {
	name := w.kernel("Pack", "dst, src *T, dstPanel, srcRow, depth, panels int")
	width := len(w.tileHeights)
	dstTop, srcTop, dstPanel, srcRow := w.arg("dst"), w.arg("src"), w.stride("dstPanel"), w.stride("srcRow")
	panels, dst, src, rows := w.arg("panels"), w.newGP(), w.newGP(), w.newGP()

	w.label("panel")
	w.move(dst, dstTop)
	w.move(src, srcTop)
	w.move(rows, w.param("depth"))
	w.label("row")
	for j := range width {
		w.load(vec(j), src.at(j*w.vectorBytes), whole)
		w.store(dst.at(j*w.vectorBytes), vec(j), whole)
	}
	w.add(src, srcRow)
	w.add(dst, imm(width*w.vectorBytes))
	w.countDown(rows, "row")
	w.add(dstTop, dstPanel)
	w.add(srcTop, imm(width*w.vectorBytes))
	w.countDown(panels, "panel")
	w.end()
	return name
}

// transpose turns one square of a vector's side at a time, in registers.
func (w *writer) transpose() string {
	name := w.kernel("Transpose", "dst, src *T, dstRow, srcRow, down, across int")
	side := w.lanes()
	dstRow, srcRow := w.stride("dstRow"), w.stride("srcRow")
	dst, src, cursor, squares := w.newGP(), w.newGP(), w.newGP(), w.newGP()

	w.label("band")
	w.move(dst, w.param("dst"))
	w.move(src, w.param("src"))
	w.move(squares, w.param("across"))
	w.label("square")
	rows, spare := make([]vec, side), vec(side)
	w.move(cursor, src)
	for i := range rows {
		rows[i] = vec(i)
		w.load(rows[i], cursor.at(0), whole)
		w.add(cursor, srcRow)
	}
	for gap := 1; gap < side; gap *= 2 {
		for i := range rows {
			if i&gap == 0 {
				w.interleave(gap*w.size, spare, rows[i+gap], rows[i], rows[i+gap])
				rows[i], spare = spare, rows[i]
			}
		}
	}
	for i := range rows {
		if w.size == 4 && i%4 == 1 { // two stages within 16 bytes leave the middle rows exchanged
			rows[i], rows[i+1] = rows[i+1], rows[i]
		}
		w.store(dst.at(0), rows[i], whole)
		w.add(dst, dstRow)
	}
	w.add(src, imm(w.vectorBytes))
	w.countDown(squares, "square")
	w.add(w.param("dst"), imm(w.vectorBytes))
	w.addTimes(w.param("src"), srcRow, side, cursor)
	w.countDown(w.param("down"), "band")
	w.end()
	return name
}

func (w *writer) merge() string {
	name := w.kernel("Merge", "sum, corr, addend, oldCorr, addendCorr *T, oldStep, addendStep, vectors int")
	const a, b, total, fromB, fromA, carried vec = 0, 1, 2, 3, 4, 5
	sum, corr, addend, oldCorr, addendCorr := w.arg("sum"), w.arg("corr"), w.arg("addend"), w.arg("oldCorr"), w.arg("addendCorr")
	oldStep, addendStep, vectors := w.newGP(), w.newGP(), w.arg("vectors")
	w.move(oldStep, imm(w.vectorBytes))
	w.multiply(oldStep, w.param("oldStep"))
	w.move(addendStep, imm(w.vectorBytes))
	w.multiply(addendStep, w.param("addendStep"))
	w.prepareCanonical()

	w.label("vector")
	w.load(a, sum.at(0), whole)
	w.load(b, addend.at(0), whole)
	w.load(carried, oldCorr.at(0), whole)
	w.plus(carried, carried, addendCorr.at(0))
	w.comment("TwoSum")
	w.plus(total, a, b)
	w.minus(fromB, total, a)
	w.minus(fromA, total, fromB)
	w.minus(a, a, fromA)
	w.minus(b, b, fromB)
	w.plus(a, a, b)
	w.plus(carried, carried, a)
	w.store(sum.at(0), w.canonical(total), whole)
	w.store(corr.at(0), w.canonical(carried), whole)
	w.advance(sum, corr, addend)
	w.add(oldCorr, oldStep)
	w.add(addendCorr, addendStep)
	w.countDown(vectors, "vector")
	w.end()
	return name
}

func (w *writer) resolve() string {
	name := w.kernel("Resolve", "dst, sum, corr *T, vectors int")
	const value vec = 0
	dst, sum, corr, vectors := w.arg("dst"), w.arg("sum"), w.arg("corr"), w.arg("vectors")
	w.prepareCanonical()

	w.label("vector")
	w.load(value, corr.at(0), whole)
	w.zeroUnlessFinite(value)
	w.plus(value, value, sum.at(0))
	w.store(dst.at(0), w.canonical(value), whole)
	w.advance(dst, sum, corr)
	w.countDown(vectors, "vector")
	w.end()
	return name
}

// advance moves each pointer to its next vector.
func (w *writer) advance(pointers ...gp) {
	for _, p := range pointers {
		w.add(p, imm(w.vectorBytes))
	}
}

// fetch prefetches a list of addresses.
func (w *writer) fetch() string {
	name := w.kernel("Fetch", "addresses *uintptr, count int")
	addresses, count, next := w.arg("addresses"), w.arg("count"), w.newGP()
	w.label("address")
	w.move(next, addresses.at(0))
	w.prefetch(next.at(0), level1)
	w.add(addresses, imm(8))
	w.countDown(count, "address")
	w.end()
	return name
}
