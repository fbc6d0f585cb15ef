// Command driver multiplies matrices in files, and inspects, converts and
// generates them. It owns only flags and printing: the work is package mapmm's.
package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/mapmm/mapmm/internal/cli"
)

func main() {
	root := newRoot()
	root.SetArgs(spellOutStdin(os.Args[1:]))
	os.Exit(cli.Main(root))
}

func newRoot() *cobra.Command {
	cobra.EnableCommandSorting = false
	s := &settings{}
	root := &cobra.Command{
		Use: "driver",
		Long: `Multiply matrices of any size, file to file, inside a memory cap and with the
same bits on every run.

An operand is a .npy, .npz, .mtx, .ijv, .csv, .libsvm, .tns, .edges, .parquet,
.arrow, .zarr or SystemDS file, with options as a query: 'x.ijv?rows=10&cols=5'. It
may be compressed, a folder of parts, a pattern, or - for stdin. The option
normalize=l2, or l1, scales its rows to a length of 1 as they are read. An output's
extension picks its format, and .gz or .zst compresses it.

Each flag is also a variable: MAPMM_MEMORY=2GiB stands for --memory 2GiB.
The exit status is 0 if done, 1 if failed, 2 for wrong usage, 130 if interrupted.`,
		Example: `  driver generate 2000x500 -o X.npy
  driver multiply X.npy X.npy --transpose-a -o gram.npy
  driver inspect gram.npy`,
		Args:                       cobra.ArbitraryArgs,
		SuggestionsMinimumDistance: 2,
		RunE: func(cmd *cobra.Command, args []string) error {
			if s.Version {
				return s.PrintVersion(cmd)
			}
			return noSuchCommand(cmd, args)
		},
	}
	s.AddFlags(root, "print one JSON object in place of the result and the summary", "show no progress and no summary", "also show the time of each stage, and the plan")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		// A misspelt command is why its flags are unknown.
		if args := cmd.Flags().Args(); cmd == root && len(args) > 0 {
			return noSuchCommand(root, args)
		}
		return cli.FlagError(cmd, err)
	})
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	root.AddCommand(newMultiply(s), newExplain(s), newEval(s), newRun(s), newInspect(s), newConvert(s), newGenerate(s), newVerify(s), newStatus(s), newKeygen(s), newCompletion(s))
	return root
}

func noSuchCommand(root *cobra.Command, args []string) error {
	var names []string
	for _, cmd := range root.Commands() {
		if cmd.IsAvailableCommand() {
			names = append(names, cmd.Name())
		}
	}
	advice := fmt.Sprintf("use %s, or see 'driver --help'", english.WordSeries(names, "or"))
	if len(args) == 0 {
		return cli.Usagef("no command was given; %s", advice)
	}
	if near := root.SuggestionsFor(args[0]); len(near) == 1 {
		advice = fmt.Sprintf("did you mean %s?", near[0])
	}
	return cli.Usagef("%q is not a command; %s", args[0], advice)
}

// action returns the RunE of a command, which calls run once the command line is in order.
func (s *settings) action(run func(cmd *cobra.Command, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if s.Version {
			return s.PrintVersion(cmd)
		}
		if err := checkCount(cmd, args); err != nil {
			return err
		}
		if err := s.settle(cmd); err != nil {
			return err
		}
		defer s.spark.close()
		return run(cmd, args)
	}
}

// checkCount holds the arguments to the command's usage line. One that ends in
// "..." stands for any number.
func checkCount(cmd *cobra.Command, args []string) error {
	wanted, open := strings.Fields(cmd.Use)[1:], strings.HasSuffix(cmd.Use, "...")
	if open {
		wanted = wanted[:len(wanted)-1]
	}
	advice := fmt.Sprintf("see '%s --help'", cmd.CommandPath())
	switch {
	case len(args) < len(wanted):
		return cli.Usagef("'driver %s' lacks %s; %s", cmd.Use, english.WordSeries(wanted[len(args):], "and"), advice)
	case len(args) == len(wanted) || open:
		return nil
	case cmd.Flags().Lookup("output") != nil && !cmd.Flags().Changed("output"):
		advice = "an output goes after -o"
	}
	return cli.Usagef("'driver %s' has no place for %q; %s", cmd.Use, args[len(wanted)], advice)
}
