package main

import (
	"cmp"
	"math"

	"github.com/spf13/cobra"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/internal/cli"
	"github.com/mapmm/mapmm/internal/generate"
	"github.com/mapmm/mapmm/mapmm"
)

func newGenerate(s *settings) *cobra.Command {
	spec := generate.Spec{Density: 1}
	cmd := &cobra.Command{
		Use:   "generate ROWSxCOLS",
		Short: "Make a random matrix",
		Long: `Make a matrix of values that are uniform between -1 and 1, or a vector if the
shape is one number. With a density below 1 it is sparse, and the time follows
its entries. The bytes depend only on the shape, density, seed and type.`,
		Example: `  driver generate 100000x512 --dtype float32 -o X.npy
  driver generate 1000000x1000000 --density 1e-5 --seed 7 -o graph.mtx
  driver generate 512 -o v.npy`,
		RunE: s.action(func(cmd *cobra.Command, args []string) (err error) {
			if spec.Shape, err = generate.ParseShape(args[0]); err != nil {
				return cli.Usage(err)
			}
			spec.Type = cmp.Or(s.options.Type, blocks.Float64)
			source, err := spec.Source()
			if err != nil {
				return cli.Usage(err)
			}
			out, err := newResult(s.output)
			if err != nil {
				return err
			}
			return s.convert(cmd, mapmm.From(source), out)
		}),
	}
	cmd.Flags().Var(cli.Parsed(&spec.Density, generate.ParseDensity), "density", "the share `D` of the cells that are not zero (default: 1)")
	cmd.Flags().Var(cli.Count(&spec.Seed, 0, math.MaxUint64), "seed", "the seed `N` of the random numbers (default: 0)")
	s.addResultFlags(cmd, "float64")
	return cmd
}
