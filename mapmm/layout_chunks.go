package mapmm

import "github.com/mapmm/mapmm/internal/saturate"

// alignTo makes the tiles of a dense result whole chunks of its output, so that each
// chunk has one writer. It does not where those would need too much memory, or be too few for the cores.
func (p *Plan) alignTo(rows, cols int64) {
	l := p.tiles
	if min(rows, cols) < 1 || p.Tasks == 0 || p.HasSparseResult() || p.IsOnePass() || l.innerParts() > 1 || l.Scatter {
		return
	}
	if p.chunk = [2]int64{rows, cols}; p.Swapped {
		rows, cols = cols, rows
	}
	cells, steps := saturate.Mul(l.rows, l.cols), l.denseSteps
	if l.method == MixedMethod {
		steps = l.mixedSteps
	}
	// Where one side has to grow, the other shrinks.
	l.rows = inWholeChunks(min(l.rows, cells/inWholeChunks(l.cols, cols, l.n)), rows, l.m)
	l.cols = inWholeChunks(min(l.cols, cells/l.rows), cols, l.n)
	if l.fitsWith(steps) && l.tasks() >= min(p.Tasks, tasksPerThread*l.cores) {
		p.tiles = l
		p.adoptLayout()
	}
}

// inWholeChunks rounds a tile's side down to at least one chunk. The last chunk of an extent may be short.
func inWholeChunks(side, chunk, extent int64) int64 {
	if side >= extent {
		return extent
	}
	return min(max(1, side/chunk)*chunk, extent)
}
