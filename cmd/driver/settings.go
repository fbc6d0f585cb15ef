package main

import (
	"runtime"

	"github.com/spf13/cobra"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/internal/cli"
	"github.com/mapmm/mapmm/mapmm"
)

const (
	maxThreads = 1 << 16
	autoSide   = "auto"
)

// settings is what the flags and their variables say.
type settings struct {
	json, quiet, verbose, version bool
	transposeA, transposeB        bool
	output                        string
	options                       mapmm.Options
}

func (s *settings) addCommonFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.BoolVar(&s.json, "json", false, "print one JSON object in place of the result and the summary")
	flags.BoolVarP(&s.quiet, "quiet", "q", false, "show no progress and no summary")
	flags.BoolVarP(&s.verbose, "verbose", "v", false, "also show the time of each stage, and the plan")
	flags.BoolVar(&s.version, "version", false, "print the version")
}

// addResourceFlags is for every command that reads or writes a matrix.
func (s *settings) addResourceFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.Var(cli.Count(&s.options.Threads, 1, maxThreads), "threads", "use at most `N` threads (default: one for each core)")
	flags.Var(cli.Size(&s.options.Memory, mapmm.MinMemory), "memory", "cap memory at `SIZE`, such as 2GiB (default: half of the machine's)")
	flags.StringVar(&s.options.Scratch, "scratch", "", "spill past the cap into `DIR` (default: $TMPDIR, or else /var/tmp)")
	cli.Complete(cmd, "scratch", cobra.ShellCompDirectiveFilterDirs)
}

// addResultFlags is for every command that makes a matrix.
func (s *settings) addResultFlags(cmd *cobra.Command, defaultType string) {
	cmd.Flags().StringVarP(&s.output, "output", "o", "", "write to `FILE`: .npy, .npz, .mtx, .ijv or .parquet (default: print a small result)")
	cli.Complete(cmd, "output", cobra.ShellCompDirectiveDefault)
	cli.Choice(cmd, &s.options.Type, "dtype", "the result's `TYPE`: float32 or float64 (default: "+defaultType+")",
		string(blocks.Float32), string(blocks.Float64))
	s.addResourceFlags(cmd)
}

// addProductFlags is for every command that plans a product.
func (s *settings) addProductFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&s.transposeA, "transpose-a", false, "multiply by the transpose of A")
	flags.BoolVar(&s.transposeB, "transpose-b", false, "multiply by the transpose of B")
	s.addResultFlags(cmd, "float32 only if A and B are")
	flags.Var(cli.Count(&s.options.BlockSize, 1, mapmm.MaxBlockSize), "block-size", "add up products in inner blocks of `N` (default: 1024)")
	flags.Var(cli.Count(&s.options.Partitions, 1, blocks.MaxDimension), "partitions", "start from `N` partitions (default: one for each 128 MiB streamed)")
	cli.Choice(cmd, &s.options.Broadcast, "broadcast", "the `SIDE` to broadcast: auto, left (A) or right (B) (default: auto)", autoSide, "left", "right")
}

// settle reads the variables of the flags that were not given.
func (s *settings) settle(cmd *cobra.Command) error {
	flags := cmd.Flags()
	if err := cli.ReadEnvironment(flags); err != nil {
		return err
	}
	if s.quiet && s.verbose {
		if flags.Changed("quiet") == flags.Changed("verbose") {
			return cli.Usagef("%s and %s contradict each other; drop one", origin(cmd, "quiet"), origin(cmd, "verbose"))
		}
		s.quiet, s.verbose = flags.Changed("quiet"), flags.Changed("verbose")
	}
	if flags.Changed("output") && s.output == "" {
		return cli.Usagef("--output: the file name is empty")
	}
	if s.options.Broadcast == autoSide {
		s.options.Broadcast = ""
	}
	// Under a CPU quota, Go runs fewer threads at once than there are cores.
	if threads := min(s.options.Threads, runtime.NumCPU()); threads > runtime.GOMAXPROCS(0) {
		runtime.GOMAXPROCS(threads)
	}
	return nil
}

// origin names what set a flag: the flag itself, or else its variable.
func origin(cmd *cobra.Command, flag string) string {
	if cmd.Flags().Changed(flag) {
		return "--" + flag
	}
	return cli.Variable(flag)
}
