package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/cli"
	"github.com/mapmm/mapmm/mapmm"
)

func newVerify(s *settings) *cobra.Command {
	// A fresh seed is short enough to type, and exact in any reader of JSON.
	seed := uint64(rand.Uint32())
	cmd := &cobra.Command{
		Use:   "verify A B C",
		Short: "Check that C is the product of A and B",
		Long: `Check a product from any tool, in about the time that it takes to read the three
matrices. Each row is tested with random vectors, against a bound that covers
rounding in any order of additions. The exit status is 0 if C is right, and else
1, with the first row that is seen to be wrong.`,
		Example: `  driver verify X.npy W.npy Y.npy
  driver verify graph.mtx graph.mtx gram.npz --transpose-a --seed 7`,
		ValidArgsFunction: completeOperands(3),
		RunE: s.action(func(cmd *cobra.Command, args []string) error {
			return s.withOperands(cmd, opener{}, args[0], args[1], func(a, b mapmm.Operand) error {
				return s.withOperand(cmd, opener{}, args[2], func(c mapmm.Operand) error { return s.verify(cmd, a, b, c, seed) })
			})
		}),
	}
	s.addTransposeFlags(cmd)
	cli.Choice(cmd, &s.options.Type, "dtype", "allow for rounding in `TYPE`: float32 or float64 (default: C's, or for text that of A × B)",
		string(blocks.Float32), string(blocks.Float64))
	cmd.Flags().Var(cli.Count(&seed, 0, math.MaxUint64), "seed", "the seed `N` of the random vectors (default: a fresh one)")
	s.addResourceFlags(cmd)
	s.cluster.addForJob(cmd)
	return cmd
}

type verificationJSON struct {
	Right         bool        `json:"right"`
	WrongRow      *int64      `json:"wrong_row,omitzero"`
	WrongCol      *int64      `json:"wrong_col,omitzero"`
	Seed          uint64      `json:"seed"`
	Type          blocks.Type `json:"dtype"`
	Tolerance     number      `json:"tolerance"`
	UncheckedRows int64       `json:"unchecked_rows"`
	UncheckedCols int64       `json:"unchecked_cols"`
	LooseRows     int64       `json:"loose_rows"`
	LooseError    number      `json:"loose_error"`
	A             matrixJSON  `json:"a"`
	B             matrixJSON  `json:"b"`
	C             matrixJSON  `json:"c"`
	Seconds       float64     `json:"seconds"`
}

func (s *settings) verify(cmd *cobra.Command, a, b, c mapmm.Operand, seed uint64) error {
	began := time.Now()
	found, err := watched(s, func(opts mapmm.Options) (mapmm.Verification, error) {
		return mapmm.Verify(cmd.Context(), a, b, c, seed, opts)
	})
	wrong, isWrong := errors.AsType[*mapmm.WrongError](err)
	if err != nil && !isWrong {
		return err
	}
	object := verificationJSON{
		Right: !isWrong, Seed: seed, Type: found.Type, Tolerance: newNumber(found.Tolerance),
		UncheckedRows: found.UncheckedRows, UncheckedCols: found.UncheckedCols, LooseRows: found.LooseRows, LooseError: newNumber(found.LooseError),
		A: newMatrixJSON(found.A), B: newMatrixJSON(found.B), C: newMatrixJSON(found.C), Seconds: time.Since(began).Seconds(),
	}
	if isWrong {
		if object.WrongRow = &wrong.Row; wrong.Col != formats.Unknown {
			object.WrongCol = &wrong.Col
		}
		if err = fmt.Errorf("%w (seed %d)", err, seed); wrong.FitsFloat32 {
			err = fmt.Errorf("%w; if it was computed in float32, add --dtype float32", err)
		}
	}
	switch {
	case s.JSON:
		return cmp.Or(err, cli.PrintJSON(object))
	case isWrong:
		return err
	case !s.Quiet:
		fmt.Fprint(os.Stderr, table(append(operandRows(found.A, found.B), []string{"C", operandText(found.C)},
			[]string{"checked", "in " + secondsText(object.Seconds)})))
	}
	return cli.Print(cli.Printable(rightText(found, seed)) + "\n")
}

func rightText(found mapmm.Verification, seed uint64) string {
	text := fmt.Sprintf("%s is right, to within %.3g in a row for rounding in %s (seed %d)", found.C.Name, found.Tolerance, found.Type, seed)
	if found.LooseRows > 0 {
		text = fmt.Sprintf("%s passes, but that says little: the sums of %s are so long that rounding in %s could explain a tenth of their values or more, "+
			"and their relative error is about %.2g (seed %d)", found.C.Name, english.Plural(int(found.LooseRows), "row", ""), found.Type, found.LooseError, seed)
	}
	var unchecked []string
	if found.UncheckedRows > 0 {
		unchecked = append(unchecked, english.Plural(int(found.UncheckedRows), "row", ""))
	}
	if found.UncheckedCols > 0 {
		unchecked = append(unchecked, english.Plural(int(found.UncheckedCols), "column", ""))
	}
	if len(unchecked) > 0 {
		text += "; NaN, infinities or overflow left " + english.WordSeries(unchecked, "and") + " unchecked"
	}
	return text
}
