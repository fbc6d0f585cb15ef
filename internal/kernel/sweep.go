package kernel

// lookahead says what the tiles prefetch while they compute.
type lookahead struct{}

// multiplyRun multiplies a by b, which is in panels and at most one run deep.
func (s *Set[T]) multiplyRun(c, a *Matrix[T], b *Right[T], mode tileMode, _ lookahead) {
	for p := 0; p < b.body.Cols; p += b.panelCols {
		panel := b.panelAt(p)
		vectors := ceilDiv(panel.Cols, s.lanes)
		for i := 0; i < c.Rows; {
			tile := largest(s.tiles[vectors-1], c.Rows-i)
			tile.run(&c.Data[i*c.RowStride+p], &a.Data[i*a.RowStride], &panel.Data[0],
				c.RowStride, a.RowStride, a.ColStride, panel.RowStride, 0, a.Cols, 1, panel.Cols-(vectors-1)*s.lanes, mode, 0, 0, 0)
			i += tile.size
		}
	}
}
