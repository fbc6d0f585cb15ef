package main

import (
	"cmp"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/mapmm"
)

func newMultiply(s *settings) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "multiply A B",
		Short: "Multiply two matrices",
		Long: `Multiply A by B. Sparse × sparse is sparse, and any other product is dense.

The output appears whole or not at all, and an earlier one survives a failure.
Of the flags, only the transposes, --dtype and --block-size affect its values.

--top-k and --threshold keep some values of each row, and the whole product never
exists. The result is sparse; as CSV or Parquet it is lines of row, column and
value, best first.`,
		Example: `  driver multiply X.npy W.npy -o Y.npy --memory 256MiB
  driver multiply graph.mtx.gz graph.mtx.gz --transpose-a -o gram.npz
  driver multiply E.npy E.npy --transpose-b --top-k 10 --skip-diagonal -o nearest.csv
  driver multiply 'cells.ijv?rows=100&cols=50' v.npy`,
		ValidArgsFunction: completeOperands(2),
		RunE:              s.action(func(cmd *cobra.Command, args []string) error { return s.multiply(cmd, args[0], args[1]) }),
	}
	s.addProductFlags(cmd)
	return cmd
}

type workerJSON struct {
	Name          string `json:"name"`
	Tasks         int64  `json:"tasks"`
	BytesReceived int64  `json:"bytes_received"`
}

type productJSON struct {
	planJSON
	A               matrixJSON   `json:"a"`
	B               matrixJSON   `json:"b"`
	Kernel          string       `json:"kernel"`
	Retries         int64        `json:"retries"`
	DriverBytesSent int64        `json:"driver_bytes_sent"`
	SpilledBytes    int64        `json:"spilled_bytes"`
	Workers         []workerJSON `json:"workers"`
	Notes           []string     `json:"notes"`
	resultJSON
}

func newProductJSON(done mapmm.Summary, result resultJSON) productJSON {
	object := productJSON{
		planJSON: newPlanJSON(done.Plan), A: newMatrixJSON(done.A), B: newMatrixJSON(done.B),
		Kernel: done.Kernel, Retries: done.Retries, DriverBytesSent: done.DriverBytesSent, SpilledBytes: done.SpilledBytes,
		Workers: []workerJSON{}, Notes: append([]string{}, done.Notes...), resultJSON: result,
	}
	for _, worker := range done.Workers {
		object.Workers = append(object.Workers, workerJSON(worker))
	}
	return object
}

func (s *settings) newProductResult() (*result, error) {
	out, err := newResult(s.output)
	if !s.JSON {
		out.pairsPerRow = cmp.Or(s.options.TopK, blocks.MaxDimension)
	}
	return out, err
}

func (s *settings) multiply(cmd *cobra.Command, nameA, nameB string) error {
	began := time.Now()
	out, err := s.newProductResult()
	if err != nil {
		return err
	}
	return s.withOperands(cmd, opener{}, nameA, nameB, func(a, b mapmm.Operand) error {
		// Planning may have to read an operand.
		if err := out.expect(formats.Header{}); err != nil {
			return err
		}
		done, err := watched(s, func(opts mapmm.Options) (mapmm.Summary, error) { return mapmm.Multiply(cmd.Context(), a, b, out, opts) })
		if err != nil {
			return err
		}
		seconds := time.Since(began).Seconds()
		object := newProductJSON(done, resultJSON{out.name, out.values(), seconds})
		return s.report(out, object, s.productSummary(done, out.summaryRow(seconds)))
	})
}

func (s *settings) productSummary(done mapmm.Summary, made []string) [][]string {
	rows := operandRows(done.A, done.B)
	if s.Verbose {
		rows = append(rows, planRows(done.Plan)...)
	}
	on := english.Plural(done.Plan.Threads, "thread", "")
	if s.options.Executor != nil {
		if on = english.Plural(len(done.Workers), "worker", ""); s.spark.client != nil {
			on = english.Plural(len(done.Workers), "Spark host", "")
		}
		for _, note := range done.Notes {
			rows = append(rows, []string{"note", note})
		}
		rows = append(rows, []string{"cluster", fmt.Sprintf("the driver sent %s; %s",
			humanize.IBytes(uint64(done.DriverBytesSent)), english.Plural(int(done.Retries), "retry", ""))})
	}
	made[1] += fmt.Sprintf(" on %s (%s)", on, done.Kernel)
	if done.SpilledBytes > 0 {
		made[1] += fmt.Sprintf(", with %s spilled to scratch", humanize.IBytes(uint64(done.SpilledBytes)))
	}
	return append(rows, made)
}
