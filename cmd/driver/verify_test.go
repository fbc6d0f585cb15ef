package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mapmm/mapmm/internal/testenv"
)

// writeProducts prints a line for each product: the row and column that its spoiled copy
// has wrong, the arguments, and the two results.
const writeProducts = `
import os, sys, numpy as np, scipy.io, scipy.sparse as sp
os.chdir(sys.argv[1])
rng = np.random.default_rng(4)
def save(name, x):
    if not sp.issparse(x):
        np.save(name + '.npy', x)
        return name + '.npy'
    if x.format == 'coo':
        scipy.io.mmwrite(name + '.mtx', x)
        return name + '.mtx'
    sp.save_npz(name + '.npz', x)
    return name + '.npz'
def case(name, a, b, c, *flags, at=None):
    bad = c.copy()
    if sp.issparse(c):
        bad = bad.tocoo()
        e = bad.nnz // 2
        bad.data[e] *= 1.02
        at, bad = (bad.row[e], bad.col[e]), bad.asformat(c.format)
    else:
        place = np.unravel_index(abs(c).argmax(), c.shape)
        bad[place] *= 1.02
        at = at(place[0]) if at else place
    print(*at, *flags, save(name + 'a', a), save(name + 'b', b), save(name + 'c', c), save(name + 'bad', bad))
for t in 'f4', 'f8':
    a, b = rng.standard_normal((300, 1500)).astype(t), rng.standard_normal((1500, 700)).astype(t)
    s, r = (sp.random_array(x.shape, density=.02, dtype=t, rng=rng, format='csr') for x in (a, b))
    case(t + 'dense', a, b, a @ b)
    case(t + 'positive', abs(a), abs(b), np.einsum('ik,kj', abs(a), abs(b)))
    case(t + 'fortran', np.asfortranarray(a), b.T.copy(), np.asfortranarray(a @ b), '--transpose-b')
    case(t + 'gram', s, s, (s.T @ s).tocsc(), '--transpose-a')
    case(t + 'mixed', s, b, s @ b)
    case(t + 'swapped', a, r.tocsc(), a @ r)
    case(t + 'column', a, b[:, 0], a @ b[:, 0], at=lambda i: (i, 0))
    case(t + 'row', a[0], b, a[0] @ b, at=lambda j: (0, j))
case('text', s.tocoo(), r.tocoo(), (s @ r).tocoo())
`

func TestVerifyJudgesProductsOfNumPyAndSciPy(t *testing.T) {
	t.Parallel()
	c := testenv.NewCluster(t, 2)
	products := strings.Split(strings.TrimSpace(testenv.Python(t, writeProducts, c.Dir)), "\n")
	assert.Len(t, products, 17)
	for _, line := range products {
		fields := strings.Fields(line)
		last := len(fields) - 1
		for _, where := range [][]string{nil, c.Flags()} {
			args := slices.Concat([]string{"verify"}, where, fields[2:last-1])
			found := decoded[struct{ Right bool }](t, c.Dir, append(args, fields[last-1])...)
			assert.True(t, found.Right, line)
			newDriver(t, c.Dir, append(args, fields[last])...).fails(1,
				fmt.Sprintf(`row %s of %s, counting from 0, is wrong: column %s holds .* \(seed \d+\)`, fields[0], fields[last], fields[1]))
		}
	}
}

func TestVerifySaysWhenItsBoundIsTooWideToSayMuch(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testenv.Python(t, `
import os, sys, numpy as np
os.chdir(sys.argv[1])
x = np.random.default_rng(0).standard_normal((8, 200_000), np.float32)
cases = {"signed": (x[:4], x[4:].T), "positive": (abs(x[:4]), abs(x[4:].T)), "cancelled": (np.float32([[1, -1]]), np.float32([[3], [3]]))}
for name, (a, b) in cases.items():
    for suffix, matrix in ("A", a), ("B", b), ("C", a @ b), ("Zeros", 0 * (a @ b)):
        np.save(name + suffix, matrix)`, dir)
	type verdict struct {
		LooseRows  int64   `json:"loose_rows"`
		LooseError float64 `json:"loose_error"`
	}
	args := func(name, result string) []string {
		return []string{"verify", name + "A.npy", name + "B.npy", name + result + ".npy", "--seed", "1"}
	}
	right := decoded[verdict](t, dir, args("signed", "C")...)
	assert.EqualValues(t, 4, right.LooseRows)
	assert.Less(t, right.LooseError, 1e-4)
	assert.Equal(t, verdict{4, 1}, decoded[verdict](t, dir, args("signed", "Zeros")...))
	zeros := newDriver(t, dir, args("signed", "Zeros")...)
	zeros.succeeds()
	assert.Regexp(t, `\AsignedZeros.npy passes, but that says little: the sums of 4 rows .* relative error is about 1 `, zeros.stdout.String())

	assert.Zero(t, decoded[verdict](t, dir, args("positive", "C")...))
	assert.Zero(t, decoded[verdict](t, dir, args("cancelled", "C")...))
	newDriver(t, dir, args("positive", "Zeros")...).fails(1, "row 0 of .*")
}

func TestVerifyTakesAFreshSeed(t *testing.T) {
	t.Parallel()
	dir, seeds := t.TempDir(), map[uint64]bool{}
	newDriver(t, dir, "generate", "0x0", "-o", "A.npy").succeeds()
	for range 3 {
		seeds[decoded[struct{ Seed uint64 }](t, dir, "verify", "A.npy", "A.npy", "A.npy").Seed] = true
	}
	assert.Greater(t, len(seeds), 1)
}
