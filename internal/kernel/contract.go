package kernel

// The micro-kernels that a CPU provides. Strides count elements. Every extent is at least 1.

// tileKernel multiplies rows rows of a by panels column panels of b, depth deep, into c. Its
// width in vectors is fixed, and rows is a size that its family lists. Panel p starts at
// b + p*bPanel and is read in whole vectors; of the last vector of a panel's row in c, only the
// first last lanes are touched.
//
// Each step along k prefetches one address. For panel p it starts at ahead + p*aheadPanel and
// moves on by aheadStep, and by aheadSkip more after every segment steps, all in bytes. A
// tile of at most streamHeight rows prefetches the width of a panel from there.
type tileKernel[T Float] func(c, a, b *T, cRow, aRow, aCol, bRow, bPanel, rows, depth, panels, last int,
	mode tileMode, ahead uintptr, aheadStep, aheadSkip, aheadPanel, segment int)

// tileMode says how a tile's chains meet c.
type tileMode = int

const (
	tileStore  tileMode = iota // start from +0 and replace c
	tileAdd                    // start from +0 and add to c
	tileResume                 // start from c, which must hold whole vectors, and replace it
)

// dotKernel adds the dot product of a + i*aRow and x + i*xRow, depth long, to y[i*yRow], for
// i = 0, 1, ... in that order. It takes a fixed number of rows at a time, groups times over.
type dotKernel[T Float] func(y, a, x *T, yRow, aRow, xRow, depth, groups int)

// sparseKernel is SparseRows for count rows and a fixed width in vectors, of whose last vector
// only the first last lanes are touched. It may read col up to, but not at, index end.
type sparseKernel[T Float] func(c, b, val *T, rows, ptr, col *int64, cRow, bRow, count, last int,
	rowBase, colBase, end int64)

// scatterKernel is Scatter for count entries, and rows of so many whole vectors and then last lanes.
type scatterKernel[T Float] func(c, b, val *T, row, col *int64, cRow, bRow, count, vectors, last int)

// packKernel copies depth rows of src to panels panels of the widest tile's width.
type packKernel[T Float] func(dst, src *T, dstPanel, srcRow, depth, panels int)

// transposeKernel writes the transpose of src to dst. The extents of src count whole vectors.
type transposeKernel[T Float] func(dst, src *T, dstRow, srcRow, down, across int)

// mergeKernel is Merge over whole vectors. It reads the old corrections from oldCorr. A step is
// 1, or 0 to read the same vector throughout.
type mergeKernel[T Float] func(sum, corr, addend, oldCorr, addendCorr *T, oldStep, addendStep, vectors int)

// resolveKernel is Resolve over whole vectors.
type resolveKernel[T Float] func(dst, sum, corr *T, vectors int)

// fetchKernel prefetches count addresses, which need not be valid.
type fetchKernel func(addresses *uintptr, count int)
