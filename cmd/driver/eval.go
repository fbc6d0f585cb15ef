package main

import (
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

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

type evalJSON struct {
	Order    string        `json:"order"`
	Products []productJSON `json:"products"`
	resultJSON
}

func (s *settings) eval(cmd *cobra.Command, args []string) error {
	began := time.Now()
	out, err := s.newProductResult()
	if err != nil {
		return err
	}
	return s.withChain(cmd, opener{}, args, func(ordered mapmm.Expression, operands map[string]mapmm.Operand) error {
		products, err := watched(s, func(opts mapmm.Options) ([]mapmm.Summary, error) {
			return mapmm.Eval(cmd.Context(), ordered, operands, out, opts)
		})
		if err != nil {
			return err
		}
		seconds := time.Since(began).Seconds()
		object := evalJSON{Order: ordered.String(), resultJSON: resultJSON{out.name, out.values(), seconds}}
		var rows [][]string
		for _, done := range products {
			object.Products = append(object.Products, newProductJSON(done, resultJSON{Seconds: done.Elapsed.Seconds()}))
			rows = append(rows, operandRows(done.A, done.B)...)
		}
		made := out.summaryRow(seconds)
		made[1] += " and " + english.Plural(len(products), "product", "")
		return s.report(out, object, append(rows, []string{"order", object.Order}, made))
	})
}

func (s *settings) explainChain(cmd *cobra.Command, args []string) error {
	if s.transposeA || s.transposeB {
		return cli.Usagef("an expression takes no --transpose-a or --transpose-b; write .T in it")
	}
	return s.withChain(cmd, opener{shapes: true}, args, func(ordered mapmm.Expression, operands map[string]mapmm.Operand) error {
		if s.JSON {
			return cli.PrintJSON(struct {
				Order string `json:"order"`
			}{ordered.String()})
		}
		var rows [][]string
		for _, name := range ordered.Names() {
			rows = append(rows, []string{name, operandText(operands[name].Source().Info())})
		}
		return cli.Print(table(append(rows, []string{"order", ordered.String()})))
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
			ordered, err := expression.Order(operands)
			if err != nil {
				return err
			}
			return use(ordered, operands)
		}
		name := names[len(operands)]
		return s.withOperand(cmd, from, files[name], func(operand mapmm.Operand) error {
			operands[name] = operand
			return openRest()
		})
	}
	return openRest()
}
