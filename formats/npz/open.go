// Package npz owns NumPy's .npz format: a zip archive of arrays, which are
// either dense matrices or the parts of one SciPy sparse matrix.
package npz

import (
	"fmt"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/storage"
)

const formatName = "npz"

// Open returns the matrix in an archive. Stored CSR and CSC matrices and stored
// dense arrays are read in place, and all else is a formats.Scanner. The option
// array=NAME picks one of several dense arrays, and mode=N the dimension that goes
// in the rows. Closing the source closes in.
func Open(in *storage.Input, opts formats.Options) (formats.Source, error) {
	if err := opts.Allow(formatName, "array", "mode"); err != nil {
		return nil, fmt.Errorf("%s: %w", in.Name(), err)
	}
	a, err := openArchive(in)
	if err != nil {
		return nil, err
	}
	name, chosen := opts["array"]
	switch {
	case chosen:
		return openDense(a, name, opts)
	case a.has("format") && a.has("shape"):
		return openSparse(a, opts)
	case len(a.files) == 1:
		return openDense(a, a.names()[0], opts)
	case len(a.files) == 0:
		return nil, fmt.Errorf("%s holds no NumPy arrays", in.Name())
	case a.has("indptr") && a.has("indices"):
		return nil, fmt.Errorf("%s holds %s but does not say whether they are CSR or CSC; save it with scipy.sparse.save_npz", in.Name(), a.listing())
	}
	return nil, fmt.Errorf("%s holds several arrays (%s); choose one with array=NAME", in.Name(), a.listing())
}
