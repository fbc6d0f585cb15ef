package main

import (
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/cli"
	"github.com/mapmm/mapmm/mapmm"
)

func newEval(s *settings) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "eval EXPRESSION NAME=OPERAND...",
		Short: "Multiply a chain of matrices",
		Long: `Work out an expression of names, @, .T and parentheses, as NumPy would. Where
there are no parentheses, the order is the one of least estimated cost; 'driver
explain' shows it, given the same arguments.

--top-k and --threshold cut only the last product.`,
		Example: `  driver eval 'X.T @ (X @ v)' X=x.npy v=v.npy -o g.npy
  driver eval 'G @ G @ seeds' G=graph.mtx seeds=s.npy -o reach.npy`,
		RunE: s.action(s.eval),
	}
	s.addPlanFlags(cmd)
	return cmd
}

type subproductJSON struct {
	Expression string `json:"expression"`
	productJSON
}

type evalJSON struct {
	Order    string           `json:"order"`
	Products []subproductJSON `json:"products"`
	resultJSON
}

func (s *settings) eval(cmd *cobra.Command, args []string) error {
	began := time.Now()
	out, err := s.newProductResult()
	if err != nil {
		return err
	}
	return s.withChain(cmd, opener{}, args, func(e mapmm.Expression, operands map[string]mapmm.Operand) error {
		// Only the last product would find out.
		value, err := e.Outline(operands)
		if err == nil {
			isCut := s.options.TopK > 0 || s.options.Threshold != nil
			err = out.expect(formats.Header{Rows: max(0, value.Rows), Cols: max(0, value.Cols), Sparse: value.Sparse, Vector: value.Vector, Pairs: isCut})
		}
		if err != nil {
			return err
		}
		done, err := watched(s, func(opts mapmm.Options) (mapmm.Evaluation, error) {
			return mapmm.Eval(cmd.Context(), e, operands, out, opts)
		})
		if err != nil {
			return err
		}
		seconds := time.Since(began).Seconds()
		object := evalJSON{Order: done.Order.String(), resultJSON: resultJSON{out.name, out.values(), seconds}}
		for _, product := range done.Products {
			object.Products = append(object.Products, subproductJSON{product.Expression.String(), newProductJSON(product.Summary, resultJSON{Seconds: product.Elapsed.Seconds()})})
		}
		made := out.summaryRow(seconds)
		made[1] += " and " + english.Plural(len(done.Products), "product", "")
		return s.report(out, object, append(chainRows(done, s.Verbose), made))
	})
}

// chainRows gives the order, and then each product with its operands.
func chainRows(done mapmm.Evaluation, withPlans bool) [][]string {
	rows := [][]string{{"order", done.Order.String()}}
	for _, product := range done.Products {
		text := product.Expression.String()
		if product.Plan.IsOnePass() {
			text += ", in one pass over A"
		}
		if rows = append(append(rows, []string{"product", text}), operandRows(product.A, product.B)...); withPlans {
			rows = append(rows, planRows(product.Plan)...)
		}
		for _, note := range product.Notes {
			rows = append(rows, []string{"note", note})
		}
	}
	return rows
}

type subplanJSON struct {
	Expression string `json:"expression"`
	planJSON
}

func (s *settings) explainChain(cmd *cobra.Command, args []string) error {
	if s.transposeA || s.transposeB {
		return cli.Usagef("an expression takes no --transpose-a or --transpose-b; write .T in it")
	}
	return s.withChain(cmd, opener{shapes: true}, args, func(e mapmm.Expression, operands map[string]mapmm.Operand) error {
		planned, err := watched(s, func(opts mapmm.Options) (mapmm.Evaluation, error) {
			return mapmm.ExplainEval(cmd.Context(), e, operands, opts)
		})
		if err != nil {
			return err
		}
		if !s.JSON {
			return cli.Print(table(chainRows(planned, true)))
		}
		object := struct {
			Order    string        `json:"order"`
			Products []subplanJSON `json:"products"`
		}{Order: planned.Order.String()}
		for _, product := range planned.Products {
			object.Products = append(object.Products, subplanJSON{product.Expression.String(), newPlanJSON(product.Plan)})
		}
		return cli.PrintJSON(object)
	})
}

// withChain reads an expression, and opens its operands for the length of a call to use.
func (s *settings) withChain(cmd *cobra.Command, from opener, args []string, use func(mapmm.Expression, map[string]mapmm.Operand) error) error {
	expression, err := mapmm.ParseExpression(args[0])
	if err != nil {
		return cli.Usage(err)
	}
	names, operands := expression.Names(), map[string]mapmm.Operand{}
	files, err := bind("expression", names, names, args[1:])
	if err != nil {
		return err
	}
	var openRest func() error
	openRest = func() error {
		if len(operands) == len(names) {
			return use(expression, operands)
		}
		name := names[len(operands)]
		return s.withOperand(cmd, from, files[name], func(operand mapmm.Operand) error {
			operands[name] = operand
			return openRest()
		})
	}
	return openRest()
}
