// Package npy owns NumPy's .npy format: one dense array, which is read and
// written in place.
package npy

import (
	"fmt"
	"io"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/internal/ndarray"
	"github.com/mapmm/mapmm/internal/storage"
)

// Open returns the array in a file. A vector is one column, a scalar is one cell,
// and a tensor is its first dimension, or that of the option mode=, by the rest,
// last index fastest. Closing the source closes in.
func Open(in *storage.Input, opts formats.Options) (formats.Source, error) {
	if err := opts.Allow("npy", "mode"); err != nil {
		return nil, fmt.Errorf("%s: %w", in.Name(), err)
	}
	h, err := ndarray.ReadHeader(in.Name(), io.NewSectionReader(in, 0, in.Size()), in.Size())
	if err != nil {
		return nil, err
	}
	array := &ndarray.Array{Name: in.Name(), Header: h, File: in}
	source, err := ndarray.NewDenseSource(in, "npy", array, opts)
	if err != nil {
		return nil, err
	}
	// Repeated saves to one open file leave several arrays; numpy.load gives the first.
	if extra := in.Size() - h.End(); extra > 0 {
		source.About.Notes = append(source.About.Notes, fmt.Sprintf("%d bytes after the array ignored", extra))
	}
	return source.Over(array), nil
}
