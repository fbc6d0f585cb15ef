package main

import (
	"runtime"

	"github.com/spf13/cobra"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats/all"
	"github.com/mapmm/mapmm/internal/cli"
	"github.com/mapmm/mapmm/mapmm"
)

const autoSide = "auto"

// settings is what the flags and their variables say.
type settings struct {
	cli.Common
	cluster                clusterFlags
	spark                  sparkFlags
	transposeA, transposeB bool
	output                 string
	options                mapmm.Options
}

// addResourceFlags is for every command that reads or writes a matrix.
func (s *settings) addResourceFlags(cmd *cobra.Command) {
	cmd.Flags().SortFlags = false
	cli.AddResourceFlags(cmd, &s.options.Threads, &s.options.Memory, mapmm.MinMemory, &s.options.Scratch)
}

// addResultFlags is for every command that makes a matrix.
func (s *settings) addResultFlags(cmd *cobra.Command, defaultType string) {
	cmd.Flags().StringVarP(&s.output, "output", "o", "", "write to `FILE`: .npy, .npz, .mtx, .ijv, .csv, .parquet or .zarr, or - for stdout (default: print a small result)")
	cli.Complete(cmd, "output", cobra.ShellCompDirectiveDefault)
	cli.Choice(cmd, &s.options.Type, "dtype", "the result's `TYPE`: float32 or float64 (default: "+defaultType+")",
		string(blocks.Float32), string(blocks.Float64))
	s.addResourceFlags(cmd)
}

func (s *settings) addTransposeFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&s.transposeA, "transpose-a", false, "multiply by the transpose of A")
	cmd.Flags().BoolVar(&s.transposeB, "transpose-b", false, "multiply by the transpose of B")
}

// addProductFlags is for every command that plans a product.
func (s *settings) addProductFlags(cmd *cobra.Command) {
	s.addTransposeFlags(cmd)
	s.addPlanFlags(cmd)
}

// addPlanFlags is addProductFlags without the transposes.
func (s *settings) addPlanFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Var(cli.Count(&s.options.TopK, 1, blocks.MaxDimension), "top-k", "keep only the `K` largest values of each row")
	flags.Var(cli.Number(&s.options.Threshold), "threshold", "keep only values of at least `T`")
	flags.BoolVar(&s.options.SkipDiagonal, "skip-diagonal", false, "with --top-k or --threshold, leave out each row's match with itself")
	s.addResultFlags(cmd, "float32 only if A and B are")
	flags.Var(cli.Count(&s.options.BlockSize, 1, mapmm.MaxBlockSize), "block-size", "add up products in inner blocks of `N` (default: 1024)")
	flags.Var(cli.Count(&s.options.Partitions, 1, blocks.MaxDimension), "partitions", "start from `N` partitions (default: one for each 128 MiB streamed)")
	cli.Choice(cmd, &s.options.Broadcast, "broadcast", "the `SIDE` to broadcast: auto, left (A) or right (B) (default: auto)", autoSide, "left", "right")
	s.cluster.addForJob(cmd)
	s.spark.add(cmd)
}

// settle reads the variables of the flags that were not given.
func (s *settings) settle(cmd *cobra.Command) error {
	if err := s.Settle(cmd); err != nil {
		return err
	}
	if cmd.Flags().Changed("output") && s.output == "" {
		return cli.Usagef("--output: the file name is empty")
	}
	if s.JSON && all.IsStdout(s.output) {
		return cli.Usagef("--json and the output %s would both go to stdout; drop one", s.output)
	}
	if s.options.Broadcast == autoSide {
		s.options.Broadcast = ""
	}
	if err := s.options.Validate(); err != nil {
		return cli.Usage(err)
	}
	if err := s.settleSpark(cmd); err != nil {
		return err
	}
	cli.AllowThreads(s.options.Threads)
	// Some passes over a file take as many threads as Go runs.
	if threads := s.options.Threads; threads > 0 && threads < runtime.GOMAXPROCS(0) && len(s.cluster.options.Addresses) == 0 {
		runtime.GOMAXPROCS(threads)
	}
	return nil
}
