package kernel

// multiplyRun multiplies a by b, which is in panels and at most one run deep. Its first tiles
// prefetch along the given walks, in turn.
func (s *Set[T]) multiplyRun(c, a *Matrix[T], b *Right[T], mode tileMode, ahead ...walk) {
	panels := b.body.Cols / b.panelCols
	if panels > 0 {
		s.sweep(c, 0, a, &b.body.Data[0], b.body.RowStride, b.panelStep, panels, b.panelCols, mode, ahead)
		ahead = nil
	}
	if j := panels * b.panelCols; j < b.body.Cols {
		s.sweep(c, j, a, &b.edge[0], b.edgeRow, 0, 1, b.body.Cols-j, mode, ahead)
	}
}

// firstSweep returns the tile height and the number of panels of multiplyRun's first sweep.
func (s *Set[T]) firstSweep(cols int) (height, panels int) {
	return s.tiles[min(ceilDiv(cols, s.lanes), len(s.tiles))-1][0].size, max(1, cols/s.panelCols())
}

// sweep passes the rows of a, a tile at a time, over panels panels of b, each cols wide. The
// results go to c from column j on.
func (s *Set[T]) sweep(c *Matrix[T], j int, a *Matrix[T], b *T, bRow, bPanel, panels, cols int, mode tileMode, ahead []walk) {
	vectors := ceilDiv(cols, s.lanes)
	family, last := s.tiles[vectors-1], cols-(vectors-1)*s.lanes
	idle := walk{at: addressOf(a.Data), segment: a.Cols}
	for i := 0; i < c.Rows; {
		for len(ahead) > 0 && ahead[0].tiles == 0 {
			ahead = ahead[1:]
		}
		tile, w := largest(family, c.Rows-i), &idle
		if len(ahead) > 0 {
			w = &ahead[0]
		}
		tile.run(&c.Data[i*c.RowStride+j], &a.Data[i*a.RowStride], b, c.RowStride, a.RowStride, a.ColStride,
			bRow, bPanel, tile.size, a.Cols, panels, last, mode, w.at, w.step, w.skip, w.panel, w.segment)
		w.at += uintptr(w.tile)
		w.tiles--
		i += tile.size
	}
}
