package kernel

// multiplyRun multiplies a by b, which is in panels and at most one run deep.
func (s *Set[T]) multiplyRun(c, a *Matrix[T], b *Right[T], mode tileMode) {
	panels := b.body.Cols / b.panelCols
	if panels > 0 {
		s.sweep(c, 0, a, &b.body.Data[0], b.body.RowStride, b.panelStep, panels, b.panelCols, mode)
	}
	if j := panels * b.panelCols; j < b.body.Cols {
		s.sweep(c, j, a, &b.edge[0], b.edgeRow, 0, 1, b.body.Cols-j, mode)
	}
}

// sweep passes the rows of a, a tile at a time, over panels panels of b that are cols wide.
func (s *Set[T]) sweep(c *Matrix[T], j int, a *Matrix[T], b *T, bRow, bPanel, panels, cols int, mode tileMode) {
	vectors := ceilDiv(cols, s.lanes)
	last, size := cols-(vectors-1)*s.lanes, sizeOf[T]()
	for i := 0; i < c.Rows; {
		tile := largest(s.tiles[vectors-1], c.Rows-i)
		ahead := addressOf(a.Data) + uintptr((i+tile.size)*a.RowStride*size)
		tile.run(&c.Data[i*c.RowStride+j], &a.Data[i*a.RowStride], b, c.RowStride, a.RowStride, a.ColStride,
			bRow, bPanel, tile.size, a.Cols, panels, last, mode, ahead, a.ColStride*size, a.RowStride*size)
		i += tile.size
	}
}
