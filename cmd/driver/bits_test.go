package main

import (
	"bufio"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/internal/kernel"
)

// digest keeps a failure's message short.
func digest(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

func digestOf(t *testing.T, dir, name string) string {
	if filepath.Ext(name) == ".zarr" {
		// A map is printed in the order of its keys.
		return digest(fmt.Sprint(filesIn(t, filepath.Join(dir, name))))
	}
	content, err := os.ReadFile(filepath.Join(dir, name))
	require.NoError(t, err)
	return digest(string(content))
}

// sample is a job on random operands. Each operand is generate's arguments, with the file last.
type sample struct{ a, b, flags, output string }

// samples reach every method, layout and kind of output.
var samples = map[string]sample{
	"dense":          {"330x2100 A.npy", "2100x190 B.npy", "", "C.npy"},
	"float32":        {"2100x130 --dtype float32 A.npy", "70x2100 --dtype float32 B.npy", "--transpose-a --transpose-b", "C.npy"},
	"vector":         {"900x3001 A.npy", "3001 B.npy", "", "C.npy"},
	"long inner":     {"9x150000 A.npy", "150000x11 B.npy", "", "C.mtx"},
	"text array":     {"300x700 A.mtx", "700x40 B.mtx", "", "C.npy"},
	"sparse × dense": {"3000x9000 --density 0.05 A.mtx", "9000x21 B.npy", "--block-size 40", "C.npy"},
	"dense × sparse": {"17x4000 A.npy", "4000x3000 --density 0.02 B.npz", "", "C.npy"},
	"sparse":         {"4000x3000 --density 0.004 A.npz", "4000x2000 --density 0.005 B.ijv", "--transpose-a", "C.npz"},
	"sparse to text": {"2000x3000 --density 0.004 A.npz", "3000x2000 --density 0.005 B.npz", "", "C.mtx"},
}

// prepare makes the operands in dir, and returns the driver's arguments.
func (s sample) prepare(t *testing.T, dir string) []string {
	args := []string{"multiply"}
	for seed, operand := range []string{s.a, s.b} {
		words := strings.Fields(operand)
		file := words[len(words)-1]
		newDriver(t, dir, append([]string{"generate", "--seed", fmt.Sprint(seed), "-o", file}, words[:len(words)-1]...)...).succeeds()
		args = append(args, file)
	}
	return append(append(args, strings.Fields(s.flags)...), "-o", s.output)
}

func TestSameBytesOnEveryKernelAndSetting(t *testing.T) {
	settings := []string{
		"--threads 1 --broadcast left", "--threads 2 --broadcast right --memory 128MiB", "--threads 7 --partitions 13",
	}
	for name, s := range samples {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			args := s.prepare(t, dir)
			newDriver(t, dir, args...).succeeds()
			want := digestOf(t, dir, s.output)
			for _, set := range kernel.Available[float64]() {
				for _, setting := range settings {
					p := newDriver(t, dir, append(strings.Fields(setting), args...)...)
					p.Env = append(p.Env, "MAPMM_KERNEL="+set.Name())
					p.succeeds()
					assert.Contains(t, p.stderr.String(), "("+set.Name()+")")
					assert.Equal(t, want, digestOf(t, dir, s.output), "%s, %s", set.Name(), setting)
				}
			}
		})
	}
}

// writeCells writes a MatrixMarket file of the entries that next gives, 0-based.
func writeCells(t *testing.T, path string, rows, cols int64, entries int, next func(e int) (i, j int64, v float64)) {
	file, err := os.Create(path)
	require.NoError(t, err)
	out := bufio.NewWriterSize(file, 1<<20)
	_, _ = fmt.Fprintf(out, "%%%%MatrixMarket matrix coordinate real general\n%d %d %d\n", rows, cols, entries)
	for e := range entries {
		i, j, v := next(e)
		line := append(strconv.AppendInt(out.AvailableBuffer(), i+1, 10), ' ')
		line = append(strconv.AppendInt(line, j+1, 10), ' ')
		_, _ = out.Write(append(strconv.AppendFloat(line, v, 'g', -1, 64), '\n'))
	}
	require.NoError(t, out.Flush())
	require.NoError(t, file.Close())
}
