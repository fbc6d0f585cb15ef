package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/internal/cli"
	"github.com/mapmm/mapmm/mapmm"
)

func newInspect(s *settings) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "inspect A",
		Short: "Read a matrix and describe it",
		Long: `Read a whole matrix and print its format, how it was read, its shape, its number
of non-zeros, their sum, the Frobenius norm and the values at the top left.`,
		Example: `  driver inspect graph.mtx.gz
  driver inspect 'cells.txt?format=ijv' --json`,
		ValidArgsFunction: completeOperands(1),
		RunE:              s.action(s.inspect),
	}
	s.addResourceFlags(cmd)
	s.cluster.addForJob(cmd)
	return cmd
}

type inspectionJSON struct {
	matrixJSON
	NonZeros  int64      `json:"nnz"`
	Sum       number     `json:"sum"`
	Frobenius number     `json:"frobenius"`
	Corner    [][]number `json:"corner"`
}

func (s *settings) inspect(cmd *cobra.Command, args []string) error {
	return s.withOperand(cmd, opener{}, args[0], func(a mapmm.Operand) error {
		found, err := watched(s, func(opts mapmm.Options) (mapmm.Inspection, error) { return mapmm.Inspect(cmd.Context(), a, opts) })
		if err != nil {
			return err
		}
		if s.JSON {
			return cli.PrintJSON(inspectionJSON{newMatrixJSON(found.Info), found.NonZeros, newNumber(found.Sum), newNumber(found.Frobenius), corner(found)})
		}
		return cli.Print(table(inspectionRows(found)))
	})
}

// corner shows the values in the digits of the type that they are stored in.
func corner(found mapmm.Inspection) [][]number {
	rows := numbers(found.Corner, false)
	if found.Type == blocks.Float32 {
		for i, row := range rows {
			for j := range row {
				row[j] = newNumber(float32(found.Corner.At(i, j)))
			}
		}
	}
	return rows
}

func inspectionRows(found mapmm.Inspection) [][]string {
	rows := [][]string{{"file", found.Name}, {"format", found.Format}}
	if len(found.Notes) > 0 {
		rows = append(rows, []string{"read as", strings.Join(found.Notes, "; ")})
	}
	nonZeros := fmt.Sprint(found.NonZeros)
	if cells := float64(found.Rows) * float64(found.Cols); cells > 0 {
		nonZeros += fmt.Sprintf(" (density %.3g)", float64(found.NonZeros)/cells)
	}
	rows = append(rows,
		[]string{"shape", matrixText(found.Info)},
		[]string{"non-zeros", nonZeros},
		[]string{"sum", string(newNumber(found.Sum))},
		[]string{"norm", string(newNumber(found.Frobenius))})
	label := "top left"
	if int64(found.Corner.Rows) == found.Rows && int64(found.Corner.Cols) == found.Cols {
		label = "values"
	}
	for line := range strings.Lines(grid(corner(found))) {
		rows, label = append(rows, []string{label, strings.TrimSuffix(line, "\n")}), ""
	}
	return rows
}
