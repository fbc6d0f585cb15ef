package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/mapmm"
)

func newConvert(s *settings) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "convert A",
		Short: "Write a matrix in another format",
		Long:  "Write A in the format that the output's extension names, inside the memory cap.",
		Example: `  driver convert graph.mtx.gz -o graph.npz
  driver convert X.npy -o X32.npy --dtype float32
  driver convert small.npy`,
		ValidArgsFunction: completeOperands(1),
		RunE: s.action(func(cmd *cobra.Command, args []string) error {
			out, err := newResult(s.output)
			if err != nil {
				return err
			}
			return s.withOperand(cmd, opener{}, args[0], func(a mapmm.Operand) error { return s.convert(cmd, a, out) })
		}),
	}
	s.addResultFlags(cmd, "float32 only if A is")
	s.cluster.addForJob(cmd)
	return cmd
}

type conversionJSON struct {
	Rows   int64       `json:"rows"`
	Cols   int64       `json:"cols"`
	Type   blocks.Type `json:"dtype"`
	Sparse bool        `json:"sparse"`
	A      matrixJSON  `json:"a,omitzero"`
	resultJSON
}

func (s *settings) convert(cmd *cobra.Command, a mapmm.Operand, out *result) error {
	began := time.Now()
	info, err := watched(s, func(opts mapmm.Options) (formats.Info, error) { return mapmm.Convert(cmd.Context(), a, out, opts) })
	if err != nil {
		return err
	}
	h, seconds := out.header, time.Since(began).Seconds()
	object := conversionJSON{Rows: h.Rows, Cols: h.Cols, Type: h.Type, Sparse: h.Sparse, resultJSON: resultJSON{out.name, out.values(), seconds}}
	var summary [][]string
	// A matrix that was generated has no format, and was not read.
	if info.Format != "" {
		object.A, summary = newMatrixJSON(info), [][]string{{"A", operandText(info)}}
	}
	return s.report(out, object, append(summary, out.summaryRow(seconds)))
}
