package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/internal/testenv"
)

// writeRows saves one matrix in many ways, and its cosines as NumPy finds them.
const writeRows = `
import os, sys, numpy as np, scipy.io, scipy.sparse as sp
os.chdir(sys.argv[1])
rng = np.random.default_rng(3)
x = rng.integers(-9, 10, (90, 40)) * (rng.random((90, 40)) < .4) * 1.
x[5], x[-1, -1] = 0, 1
np.save('x.npy', x)
np.save('fortran.npy', np.asfortranarray(x))
np.savetxt('x.csv', x, delimiter=',')
scipy.io.mmwrite('array.mtx', x)
sp.save_npz('csr.npz', sp.csr_array(x), compressed=False)
sp.save_npz('csc.npz', sp.csc_array(x))
i, j = x.nonzero()
scipy.io.mmwrite('twice.mtx', sp.coo_array((np.r_[x[i, j] + 50, np.full(len(i), -50.)], (np.r_[i, i], np.r_[j, j])), x.shape))
os.mkdir('parts')
for n, part in enumerate(np.split(x, 3)):
    np.save(f'parts/part-{n:05}.npy', part)
length = np.linalg.norm(x, axis=1, keepdims=True)
x /= np.where(length == 0, 1, length)
np.save('b.npy', x @ x.T)
np.save('a.npy', x.T @ x)
`

func TestNormalizeGivesNumPysCosinesHereAndOnACluster(t *testing.T) {
	t.Parallel()
	c := testenv.NewCluster(t, 2)
	testenv.Python(t, writeRows, c.Dir)
	for _, extension := range []string{".parquet", ".ijv"} {
		newDriver(t, c.Dir, "convert", "x.npy", "-o", "x"+extension).succeeds()
	}
	for name := range strings.FieldsSeq("x.npy fortran.npy x.csv array.mtx csr.npz csc.npz twice.mtx x.parquet x.ijv parts") {
		x := name + "?normalize=l2"
		for transposed, side := range map[string]int{"a": 40, "b": 90} {
			j := newJob(t, c.Dir, "multiply", x, x, "--transpose-"+transposed, "-o", "C.npy")
			assert.Contains(t, j.on(t, c).A.Notes, "normalized by l2")
			want := npyRows(t, filepath.Join(c.Dir, transposed+".npy"), side, 0, side)
			require.InDeltaSlice(t, want, npyRows(t, filepath.Join(c.Dir, "C.npy"), side, 0, side), 1e-14, name)
			if name == "parts" {
				j.args[1] = "worker:parts?parts=3&normalize=l2"
				j.on(t, c)
			}
		}
		j := newJob(t, c.Dir, "convert", x, "-o", "C.npy")
		j.on(t, c)
	}
}
