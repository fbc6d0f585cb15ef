package main

import (
	"fmt"
	"os"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/all"
	"github.com/mapmm/mapmm/formats/mem"
	"github.com/mapmm/mapmm/internal/cli"
	"github.com/mapmm/mapmm/internal/saturate"
	"github.com/mapmm/mapmm/internal/storage"
)

// maxPrinted is the most cells of a result that is printed.
const maxPrinted = 10_000

// result is the target of a command: the output file, or else memory to print from.
type result struct {
	name   string
	file   formats.Target
	header formats.Header
	// pairsPerRow, unless it is 0, lets pairs be printed as lines, and is the most that a row has.
	pairsPerRow int64
	single      mem.DenseResult[float32]
	double      mem.DenseResult[float64]
}

func newResult(output string) (r *result, err error) {
	r = &result{name: output}
	if output != "" {
		r.file, err = all.Target(output)
	}
	return r, cli.Usage(err)
}

// expect refuses, before any work, a result that could not be written or printed.
func (r *result) expect(h formats.Header) error {
	if r.Path() == "" {
		return r.checkPrinted(h)
	}
	probe, err := storage.Create(r.Path(), 0)
	if err == nil {
		probe.Abort()
	}
	return err
}

func (r *result) printsPairs(h formats.Header) bool {
	return r.file == nil && h.Pairs && r.pairsPerRow > 0
}

func (r *result) checkPrinted(h formats.Header) error {
	if r.printsPairs(h) {
		if most := saturate.Mul(h.Rows, min(h.Cols, r.pairsPerRow)); most > maxPrinted {
			return fmt.Errorf("the result may have %d pairs, and at most %d are printed; add -o FILE, such as -o result%s", most, maxPrinted, suitableExtension(h))
		}
	} else if r.file == nil && saturate.Mul(max(1, h.Rows), max(1, h.Cols)) > maxPrinted {
		return fmt.Errorf("the result is %s, and at most %d cells are printed; add -o FILE, such as -o result%s",
			shapeText(h.Rows, h.Cols, h.Vector), maxPrinted, suitableExtension(h))
	}
	return nil
}

func (r *result) Create(h formats.Header, scratch formats.Scratch) (formats.Sink, error) {
	r.header = h
	if err := r.checkPrinted(h); err != nil {
		return nil, err
	}
	if r.printsPairs(h) {
		var err error
		if r.file, err = all.Target("-?format=csv"); err != nil {
			return nil, err
		}
	}
	switch {
	case r.file != nil:
		return r.file.Create(h, scratch)
	case h.Type == blocks.Float32:
		return r.single.Create(h, scratch)
	}
	return r.double.Create(h, scratch)
}

// Path lets a cluster's workers write beside the output.
func (r *result) Path() string {
	if file, ok := r.file.(formats.FileTarget); ok {
		return file.Path()
	}
	return ""
}

func suitableExtension(h formats.Header) string {
	if h.Pairs {
		return ".csv"
	}
	if h.Sparse {
		return ".npz"
	}
	return ".npy"
}

// values returns the cells of a result that is printed, and else nil. A vector is one column.
func (r *result) values() [][]number {
	switch {
	case r.file != nil:
		return nil
	case r.header.Type == blocks.Float32:
		return numbers(r.single.Cells, r.header.Vector)
	}
	return numbers(r.double.Cells, r.header.Vector)
}

// resultJSON says where a result went.
type resultJSON struct {
	Output  string     `json:"output,omitzero"`
	Values  [][]number `json:"values,omitzero"`
	Seconds float64    `json:"seconds"`
}

// summaryRow says what was made, and in how many seconds.
func (r *result) summaryRow(seconds float64) []string {
	h := r.header
	text := fmt.Sprintf("%s, in %s", matrixText(formats.Info{Rows: h.Rows, Cols: h.Cols, Type: h.Type, Sparse: h.Sparse, Vector: h.Vector}), secondsText(seconds))
	if r.name == "" {
		return []string{"result", text}
	}
	return []string{"wrote", r.name + ": " + text}
}

// report ends a command that made a matrix. It prints either the object, or any
// values and then the summary.
func (s *settings) report(r *result, object any, summary [][]string) error {
	if s.JSON {
		return cli.PrintJSON(object)
	}
	if r.file == nil {
		if err := cli.Print(grid(r.values())); err != nil {
			return err
		}
	}
	if !s.Quiet {
		fmt.Fprint(os.Stderr, table(summary))
	}
	return nil
}
