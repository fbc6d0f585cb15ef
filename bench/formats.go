package main

import (
	"errors"
	"fmt"
	"os/exec"
	"slices"

	"github.com/mapmm/mapmm/blocks"
)

// pythonPeer is the fastest of the libraries that python/formats.py knows for a format.
const pythonPeer = "Python"

// storedMatrix is a large matrix in one format. Its extension tells the Python side the way it is stored.
type storedMatrix struct {
	name, extension     string
	rows, cols, entries int64
	valueType           blocks.Type
	isWritten           bool
}

const systemDS = "bin"

// storedMatrices are sized so that the slowest peer takes a second or less.
var storedMatrices = []storedMatrix{
	{"npy", "npy", 400_000, 100, 0, blocks.Float64, true},
	{"npz", "npz", 1_000_000, 100_000, 12e6, blocks.Float64, true},
	{"mtx", "mtx", 300_000, 100_000, 4e6, blocks.Float64, true},
	{"ijv", "ijv", 300_000, 100_000, 4e6, blocks.Float64, true},
	{"csv", "csv", 60_000, 100, 0, blocks.Float64, true},
	{"csv.gz", "csv.gz", 20_000, 100, 0, blocks.Float64, true},
	{"libsvm", "libsvm", 100_000, 100_000, 2e6, blocks.Float64, false},
	{"tns", "tns", 300_000, 100_000, 4e6, blocks.Float64, false},
	{"edges", "edges", 300_000, 300_000, 4e6, blocks.Float64, false},
	{"parquet", "parquet", 250_000, 100, 0, blocks.Float64, true},
	{"parquet-list", "list.parquet", 100_000, 384, 0, blocks.Float32, true},
	{"parquet-cells", "cells.parquet", 500_000, 100_000, 8e6, blocks.Float64, true},
	{"arrow", "arrow", 400_000, 100, 0, blocks.Float64, false},
	{"arrow-list-lz4", "list.arrow", 100_000, 384, 0, blocks.Float32, false},
	{"zarr", "zarr", 400_000, 100, 0, blocks.Float64, true},
	{"zarr-raw-rows", "rows.zarr", 100_000, 384, 0, blocks.Float32, false},
	{"systemds", systemDS, 250_000, 100, 0, blocks.Float64, true},
}

// The queries are what the driver needs to be told beside the extension.
var (
	inputQueries  = map[string]string{"cells.parquet": "?layout=cells"}
	outputQueries = map[string]string{"list.parquet": "?layout=list", systemDS: "?format=systemds"}
)

// formatWorkloads returns a product with a vector for each reader, and a copy for each writer, in two sizes.
func formatWorkloads(scale float64) (reads, writes []workload) {
	for _, m := range storedMatrices {
		read := workload{Rows: m.rows, Inner: m.cols, Cols: 1, Type: m.valueType, A: operand{Format: m.extension, Entries: m.entries}, B: npy, growth: growth{rows: 1}}
		if m.name == "edges" {
			read.growth.inner = 1 // A graph is square.
		}
		for i, size := range []string{"small", "large"} {
			w := read.scaled(scale * []float64{0.1, 1}[i])
			w.Name = m.name + "/" + size
			if reads = append(reads, w); m.isWritten {
				if w.Copy, w.A.Format = m.extension, "npy"; m.entries > 0 {
					w.A.Format = "npz"
				}
				writes = append(writes, w)
			}
		}
	}
	return reads, writes
}

// enterFormats enters the command line, and the first Python with its fastest library.
func (s *suite) enterFormats(in *inputs) ([]contender, error) {
	peer := pythonContender(s.pythons[0], in)
	peer.name = pythonPeer
	if in.workload.A.Format == systemDS {
		// Python cannot write this format, so it has left the matrix as .npy.
		if err := s.convert(in.A+".npy", in.A+outputQueries[systemDS]); err != nil {
			return nil, err
		}
	}
	return []contender{s.driverContender(in), peer}, nil
}

// convert has the driver copy a matrix, and removes the original.
func (s *suite) convert(from, to string) error {
	if out, err := exec.Command(s.driver, "convert", from, "-o", to).CombinedOutput(); err != nil {
		return fmt.Errorf("the driver failed: %w: %s", err, out)
	}
	return remove(from)
}

// arguments returns the driver's command line for a workload.
func (in *inputs) arguments() []string {
	w := in.workload
	command := []string{"multiply", in.A + inputQueries[w.A.Format], in.B}
	if w.TopK > 0 {
		command = append(command, fmt.Sprint("--top-k=", w.TopK))
	}
	if w.A.Stored == transposed {
		command = append(command, "--transpose-a")
	}
	if w.B.Stored == transposed {
		command = append(command, "--transpose-b")
	}
	if w.Copy != "" {
		command = []string{"convert", in.A}
	}
	return slices.Concat(command, []string{"-o", in.C + outputQueries[w.Copy]})
}

// checkDriver has Python check the driver's output.
func (s *suite) checkDriver(in *inputs) error {
	if in.workload.Copy != systemDS {
		return s.judge.call(request{Op: "check", Case: in}, nil)
	}
	readable := *in
	readable.C += ".npy"
	if err := s.convert(in.C, readable.C); err != nil {
		return err
	}
	return errors.Join(s.judge.call(request{Op: "check", Case: &readable}, nil), remove(readable.C))
}
