// Package kernel owns the arithmetic: dense and sparse products and the compensated add, in
// Go assembly for AVX-512, AVX2 and NEON, with a portable twin that gives the same bits.
package kernel

//go:generate go run -C _gen .
