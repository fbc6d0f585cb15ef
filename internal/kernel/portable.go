package kernel

import "unsafe"

// portableLanes is the length of the twin's notional vector. No result depends on it.
const portableLanes = 4

// portable returns the twin: each micro-kernel as the plain loop that it equals.
func portable[T Float]() *Set[T] {
	return &Set[T]{
		name:       "portable",
		lanes:      portableLanes,
		blockBytes: 256 << 10,
		tiles:      [][]sized[tileKernel[T]]{{{1, portableTile[T]}}},
		sparse:     []sized[sparseKernel[T]]{{1, portableSparse[T]}},
		sparseOne:  portableSparse[T],
		scatter:    portableScatter[T],
		scatterOne: portableScatter[T],
		dots:       []sized[dotKernel[T]]{{1, portableDot[T]}},
		pack:       portablePack[T],
		transpose:  portableTranspose[T],
		merge:      portableMerge[T],
		resolve:    portableResolve[T],
		fetch:      func(*uintptr, int) {},
	}
}

// at returns &p[i].
func at[E Float | int64](p *E, i int) *E {
	return (*E)(unsafe.Add(unsafe.Pointer(p), i*int(unsafe.Sizeof(*p))))
}

// span returns p[from:from+n].
func span[E Float | int64](p *E, from, n int) []E { return unsafe.Slice(at(p, from), n) }

func portableTile[T Float](c, a, b *T, _, _, aCol, bRow, bPanel, _, depth, panels, last int,
	mode tileMode, _ uintptr, _, _, _, _ int,
) {
	for p := range panels {
		out := span(c, p*portableLanes, last)
		var chains [portableLanes]T
		if mode == tileResume {
			copy(chains[:], out)
		}
		for k := range depth {
			factor := *at(a, k*aCol)
			for j, x := range span(b, p*bPanel+k*bRow, last) {
				chains[j] = FMA(factor, x, chains[j])
			}
		}
		for j := range out {
			if mode == tileAdd {
				chains[j] += out[j]
			}
			out[j] = Canonical(chains[j])
		}
	}
}

func portableDot[T Float](y, a, x *T, yRow, aRow, xRow, depth, groups int) {
	for i := range groups {
		var lanes [lineBytes / 4]T
		factors := span(x, i*xRow, depth)
		for k, value := range span(a, i*aRow, depth) {
			lane := &lanes[k%perLine[T]()]
			*lane = FMA(value, factors[k], *lane)
		}
		for half := perLine[T]() / 2; half > 0; half /= 2 {
			for l := range half {
				lanes[l] += lanes[l+half]
			}
		}
		out := at(y, i*yRow)
		*out = Canonical(*out + lanes[0])
	}
}

func portableScatter[T Float](c, b, val *T, row, col *int64, cRow, bRow, count, vectors, last int) {
	cols := vectors*portableLanes + last
	for e, v := range span(val, 0, count) {
		out := span(c, int(*at(row, e))*cRow, cols)
		for j, x := range span(b, int(*at(col, e))*bRow, cols) {
			out[j] = Canonical(FMA(v, x, out[j]))
		}
	}
}

func portableSparse[T Float](c, b, val *T, rows, ptr, col *int64, cRow, bRow, count, last int,
	rowBase, colBase, _ int64,
) {
	for r, row := range span(rows, 0, count) {
		out := span(c, int(row-rowBase)*cRow, last)
		for e := int(*at(ptr, r)); e < int(*at(ptr, r+1)); e++ {
			for j, x := range span(b, int(*at(col, e)-colBase)*bRow, last) {
				out[j] = FMA(*at(val, e), x, out[j])
			}
		}
		for j, x := range out {
			out[j] = Canonical(x)
		}
	}
}

func portablePack[T Float](dst, src *T, dstPanel, srcRow, depth, panels int) {
	for p := range panels {
		for k := range depth {
			copy(span(dst, p*dstPanel+k*portableLanes, portableLanes), span(src, k*srcRow+p*portableLanes, portableLanes))
		}
	}
}

func portableTranspose[T Float](dst, src *T, dstRow, srcRow, down, across int) {
	for i := range down * portableLanes {
		for j, x := range span(src, i*srcRow, across*portableLanes) {
			*at(dst, j*dstRow+i) = x
		}
	}
}

func portableMerge[T Float](sum, corr, addend, oldCorr, addendCorr *T, oldStep, addendStep, vectors int) {
	for i := range vectors * portableLanes {
		*at(sum, i), *at(corr, i) = merged(*at(sum, i), *at(oldCorr, i*oldStep), *at(addend, i), *at(addendCorr, i*addendStep))
	}
}

func portableResolve[T Float](dst, sum, corr *T, vectors int) {
	for i := range vectors * portableLanes {
		*at(dst, i) = Resolved(*at(sum, i), *at(corr, i))
	}
}
