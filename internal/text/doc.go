// Package text owns what all text formats share: decompression and decoding,
// the cutting of a file into splits and lines, and the spelling of numbers.
package text

//go:generate go run powers_gen.go
