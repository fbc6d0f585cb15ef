// Package kernel owns the arithmetic: dense and sparse products and the compensated add, in Go
// assembly for AVX-512, AVX2 and NEON, with a portable twin that gives the same bits. It works
// on strided views of the caller's memory, on one thread, and allocates nothing.
//
// # The order of additions
//
// A result depends on the operands and on which method was called. It never depends on the CPU,
// the layouts, packing, or how rows and columns were shared out between calls.
//
//   - [Set.Gemm] cuts k into runs of [RunLength], from the call's k = 0. A cell's run is a chain
//     of fused multiply-adds in ascending k, from +0. Each run is then added to the cell, in
//     order. Vectors run across cells, never along k. Zeros are not skipped: 0 × NaN is NaN.
//   - [Set.Dot] has the same runs, but within a run element k goes to lane k mod L, where L is
//     64 bytes' worth of elements. Each lane is a chain. The upper half of the lanes is then added
//     to the lower half until one is left.
//   - [Set.SparseRows] and [Set.Scatter] continue one chain for each cell.
//
// Every value that a Set computes and stores is [Canonical]. [Copy] and [Set.Pack] keep all bits.
//
// # How Gemm moves data
//
// The loops and the packing are written once, in Go. A tile keeps a few rows of c in registers,
// takes a from wherever it lies, one element at a time, and takes b from a column panel.
//
//	shape or layout                     path
//	small                               one sweep of tiles
//	few rows, b row-major and wide      streamed: b is read once, along its rows
//	few columns, a column-major         turned: the transposed product
//	anything else                       blocked: a passes over blocks of b in the level 2 cache
//
// A b that is not yet packed is packed a block at a time, unless its rows are close together.
// A column-major a is transposed a slab at a time, unless its columns are. The tiles prefetch
// the next slab and block as they go.
//
// # The kernel contract
//
// contract.go gives each micro-kernel's arguments, and portable.go the plain loop that it equals.
// The exported methods check every extent, and panic on a caller's mistake, before assembly
// runs. Assembly writes nothing outside the views, and reads nothing outside their Data. It
// cannot be preempted, so each call covers a bounded amount of work. The race detector does not
// see its accesses; MAPMM_KERNEL=portable shows them.
//
// On first use a vector set solves a small sample that reaches each of its micro-kernels, and
// stands down if any bit differs from the twin's.
//
// # Adding a CPU
//
// The module in _gen describes each kernel once, in terms of an abstract machine.
//
//  1. Implement its machine interface for the instruction set, unless x86 or neon already serves.
//  2. Add a row to its table cpus: vector size, tile heights, sparse widths and block size.
//  3. Run go generate ./internal/kernel, and list the new sets in sets_GOARCH.go, fastest first.
//
// The conformance suite then covers them. For another architecture, run it under an emulator:
//
//	GOARCH=arm64 go test -exec qemu-aarch64 ./internal/kernel
//
// The generator's own tests run with go test -C internal/kernel/_gen.
package kernel

//go:generate go run -C _gen .
