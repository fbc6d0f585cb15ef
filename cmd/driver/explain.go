package main

import (
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/cli"
	"github.com/mapmm/mapmm/mapmm"
	"github.com/mapmm/mapmm/partition"
)

func newExplain(s *settings) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain A B",
		Short: "Show the plan of a product and the reason for each choice",
		Long: `Show the plan that multiply would follow with the same flags, and why. Nothing is
written, and an operand is read only if nothing else tells its shape.

Given eval's arguments in place of A and B, it shows the order of the products,
and the plan of each.

An operand may also be a bare shape: 'shape:5000x10?density=0.01&dtype=float32'.`,
		Example: `  driver explain X.npy W.npy -o Y.npy --memory 256MiB
  driver explain shape:5000x10 shape:10x1000000
  driver explain 'shape:1000000x1000000?density=1e-5' shape:1000000 --json`,
		ValidArgsFunction: completeOperands(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if isChain(args) {
				cmd.Use = "explain EXPRESSION NAME=OPERAND..."
				return s.action(s.explainChain)(cmd, args)
			}
			return s.action(s.explain)(cmd, args)
		},
	}
	s.addProductFlags(cmd)
	return cmd
}

// isChain reports whether arguments are an expression and its operands. A file of that name wins.
func isChain(args []string) bool {
	if len(args) == 0 || !strings.Contains(args[0], "@") || slices.ContainsFunc(args[1:], func(arg string) bool { return !strings.Contains(arg, "=") }) {
		return false
	}
	path, _, _ := strings.Cut(args[0], "?")
	_, err := os.Lstat(path)
	return err != nil && !strings.ContainsAny(path, "/*:")
}

func (s *settings) explain(cmd *cobra.Command, args []string) error {
	if _, err := newResult(s.output); err != nil {
		return err
	}
	return s.withOperands(cmd, opener{shapes: true}, args[0], args[1], func(a, b mapmm.Operand) error {
		plan, err := watched(s, func(opts mapmm.Options) (*mapmm.Plan, error) { return mapmm.Explain(cmd.Context(), a, b, opts) })
		if err != nil {
			return err
		}
		if s.JSON {
			return cli.PrintJSON(newPlanJSON(plan))
		}
		infoA, infoB := plan.Operands()
		rows := operandRows(asMultiplied(infoA, s.transposeA), asMultiplied(infoB, s.transposeB))
		return cli.Print(table(append(rows, planRows(plan)...)))
	})
}

func operandRows(a, b formats.Info) [][]string {
	return [][]string{{"A", operandText(a)}, {"B", operandText(b)}}
}

// planRows gives each choice, with its reasons indented below it.
func planRows(plan *mapmm.Plan) (rows [][]string) {
	for _, reason := range plan.Reasons() {
		rows = append(rows, []string{reason.Topic, reason.Choice})
		for why := range strings.SplitSeq(reason.Why, "; ") {
			rows = append(rows, []string{"", "  " + why})
		}
	}
	return append(rows, []string{"instruction", plan.Instruction().String()})
}

type reasonJSON struct {
	Topic  string `json:"topic"`
	Choice string `json:"choice"`
	Why    string `json:"why"`
}

type planJSON struct {
	Rows            int64             `json:"rows"`
	Inner           int64             `json:"inner"`
	Cols            int64             `json:"cols"`
	Type            blocks.Type       `json:"dtype"`
	Sparse          bool              `json:"sparse"`
	Broadcast       partition.Side    `json:"broadcast"`
	Aggregation     mapmm.Aggregation `json:"aggregation"`
	BlockSize       int64             `json:"block_size"`
	Partitions      int64             `json:"partitions"`
	Tasks           int64             `json:"tasks"`
	Threads         int               `json:"threads"`
	Repartitioned   bool              `json:"repartitioned"`
	Flipped         bool              `json:"flipped"`
	OnePass         bool              `json:"one_pass"`
	ProjectedMemory int64             `json:"projected_memory_bytes"`
	Instruction     string            `json:"instruction"`
	Reasons         []reasonJSON      `json:"reasons"`
}

func newPlanJSON(p *mapmm.Plan) planJSON {
	object := planJSON{
		Rows: p.Rows, Inner: p.Inner, Cols: p.Cols, Type: p.Type, Sparse: p.Header().Sparse,
		Broadcast: p.Side, Aggregation: p.Aggregation, BlockSize: p.BlockSize, Partitions: p.Partitions, Tasks: p.Tasks, Threads: p.Threads,
		Repartitioned: p.Repartitioned, Flipped: p.Flipped, OnePass: p.IsOnePass(), ProjectedMemory: p.ProjectedMemory, Instruction: p.Instruction().String(),
	}
	for _, reason := range p.Reasons() {
		object.Reasons = append(object.Reasons, reasonJSON(reason))
	}
	return object
}
