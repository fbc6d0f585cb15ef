package mapmm_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/formats/mem"
	"github.com/mapmm/mapmm/internal/testenv"
	"github.com/mapmm/mapmm/mapmm"
)

// traffic returns what the kernel has counted of a process's reads and writes, on files and sockets alike.
func traffic(t *testing.T, pid int) (read, written int64) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/io", pid))
	if err != nil {
		t.Skip("the kernel does not count a process's I/O")
	}
	_, err = fmt.Sscanf(string(text), "rchar: %d\nwchar: %d", &read, &written)
	require.NoError(t, err)
	return read, written
}

func TestIntermediatesStayOnTheWorkersAndSurviveALoss(t *testing.T) {
	started := testenv.NewCluster(t, 4)
	client, in := clientOf(t, started), func(name string) string { return filepath.Join(started.Dir, name) }
	operands := map[string]mapmm.Operand{
		"U": randomFile(t, in("U.npy"), 20_000, 20, 1), "W": randomFile(t, in("W.npy"), 20, 40, 1),
		"G": randomFile(t, in("G.npz"), 20_000, 20_000, 2e-4),
	}
	var retries int64
	// Each last product makes a small result from one of over 3 MB. U.T @ U is a sum of the workers' sums.
	for i, text := range []string{"U.T @ (G @ (U @ W))", "U.T @ (((G @ G) @ G.T) @ U)", "(U @ W).T @ (G @ (U @ (U.T @ U)))"} {
		want, _ := evaluate[float64](t, text, operands, mapmm.Options{})
		read, written := traffic(t, os.Getpid())
		got, done := evaluate[float64](t, text, operands, mapmm.Options{Executor: client})
		readAfter, writtenAfter := traffic(t, os.Getpid())
		requireSameBits(t, want, got, text)
		// The driver checks G's pointers, which are some 100 kB, once for each way round.
		assert.Less(t, readAfter-read, int64(1_000_000), text)
		assert.Less(t, writtenAfter-written, int64(500_000), text)

		// A worker dies as the last product but one ends, with shares of all of them.
		ended, victim := 0, started.Workers[3-i]
		got, again := evaluate[float64](t, text, operands, mapmm.Options{Executor: client, Progress: func(p mapmm.Progress) {
			if p.Stage == mapmm.Multiplying && p.Fraction == 1 {
				if ended++; ended == len(done.Products)-1 {
					victim.Kill()
				}
			}
		}})
		requireSameBits(t, want, got, text)
		retries += again.Products[len(again.Products)-1].Retries
	}
	// One victim may have been so slow that the others took its share.
	assert.Positive(t, retries)
}

func TestWorkersParseAnOperandOnce(t *testing.T) {
	started := testenv.NewCluster(t, 2)
	opts := mapmm.Options{Executor: clientOf(t, started)}
	read := func() (total int64) {
		for _, w := range started.Workers {
			n, _ := traffic(t, w.Process.Pid)
			total += n
		}
		return total
	}
	// Long numbers make the text far larger than all that the workers send each other.
	const side = 100
	var dense, sparse bytes.Buffer
	for i := range side {
		var row []string
		for j := range side {
			row = append(row, fmt.Sprintf("%d.%0400d", (i*j+i)%7, 0))
			fmt.Fprintln(&sparse, i+1, j+1, row[j])
		}
		fmt.Fprintln(&dense, strings.Join(row, ","))
	}
	for name, file := range map[string][]byte{"x.csv": dense.Bytes(), "x.ijv": sparse.Bytes()} {
		path := filepath.Join(started.Dir, name)
		require.NoError(t, os.WriteFile(path, file, 0o600))
		operands := map[string]mapmm.Operand{"X": openFile(t, path), "Y": openFile(t, path), "v": vectorOf(t, side, 1.0)}
		before := read()
		evaluate[float64](t, "X @ v", operands, opts)
		once := read() - before
		require.Greater(t, once, int64(len(file)))
		for _, text := range []string{"X.T @ Y", "X @ X.T", "X.T @ (X @ v)", "X @ (X.T @ (X.T @ v))"} {
			want, _ := evaluate[float64](t, text, operands, mapmm.Options{})
			before := read()
			got, _ := evaluate[float64](t, text, operands, opts)
			assert.Less(t, read()-before, once+int64(len(file))/2, "%s of %s", text, name)
			requireSameBits(t, want, got, text, name)
		}
	}
}

func TestWorkersScaleOnlyTheirOwnRowsAndOnlyOnce(t *testing.T) {
	const n, entries = 20_000, 1_000_000
	started := testenv.NewCluster(t, 3, "--memory", "1GiB")
	path, opts := filepath.Join(started.Dir, "graph.npz"), mapmm.Options{Executor: clientOf(t, started)}
	graph := normalized(t, randomFile(t, path, n, n, float64(entries)/n/n))
	file, err := os.Stat(path)
	require.NoError(t, err)
	for _, a := range []mapmm.Operand{graph, graph.T()} {
		var want, got mem.DenseResult[float64]
		_, err := mapmm.Multiply(t.Context(), a, vectorOf(t, n, 1.0), &want, mapmm.Options{})
		require.NoError(t, err)
		kept, err := mapmm.Keep(t.Context(), a, opts)
		require.NoError(t, err)
		defer kept.Close()
		// step returns the least that a worker read in one product: another may have done more than its share.
		step := func() (least int64) {
			var counts []int64
			for _, w := range started.Workers {
				before, _ := traffic(t, w.Process.Pid)
				counts = append(counts, before)
			}
			_, err := kept.Multiply(t.Context(), vectorOf(t, n, 1.0), &got)
			require.NoError(t, err)
			requireSameBits(t, want.Cells, got.Cells)
			for i, w := range started.Workers {
				after, _ := traffic(t, w.Process.Pid)
				counts[i] = after - counts[i]
			}
			return slices.Min(counts)
		}
		// Scaling reads its rows twice, and turning them moves each entry once more.
		assert.Less(t, step(), file.Size()*3/2)
		assert.Less(t, min(step(), step(), step()), int64(3*8*n))
	}
}
