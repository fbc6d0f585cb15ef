package main

import (
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/mapmm/mapmm/internal/cli"
	"github.com/mapmm/mapmm/mapmm"
)

func newRun(s *settings) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run INSTRUCTION NAME=OPERAND...",
		Short: "Run a mapmm instruction, as explain or SystemDS prints it",
		Long: `Run one instruction: 'mapmm A B C SIDE OUTPUT_EMPTY AGGREGATION', or SystemDS's
own form of it. Each operand's name is bound to a file. The result's is too, or
it goes to -o, or it is printed.

SIDE is LEFT or RIGHT, and the planner may flip it. AGGREGATION is NONE,
SINGLE_BLOCK or MULTI_BLOCK, and one that is wrong for the shapes is refused.`,
		Example: `  driver run 'mapmm A B C RIGHT true MULTI_BLOCK' A=X.npy B=W.npy C=Y.npy
  driver run 'mapmm G G H LEFT false MULTI_BLOCK' G=graph.mtx -o hops.mtx`,
		ValidArgsFunction: completeBindings,
		RunE:              s.action(s.run),
	}
	s.addProductFlags(cmd)
	return cmd
}

func (s *settings) run(cmd *cobra.Command, args []string) error {
	in, err := mapmm.ParseInstruction(args[0])
	if err != nil {
		return cli.Usage(err)
	}
	files, err := bind("instruction", namesIn(in), []string{in.A, in.B}, args[1:])
	if err != nil {
		return err
	}
	// In X = X × Y the name's file is an operand, which only -o may overwrite.
	if output, bound := files[in.C]; bound && in.C != in.A && in.C != in.B {
		if cmd.Flags().Changed("output") {
			return cli.Usagef("the result is given both as %s=%s and as -o %s; drop one", in.C, output, s.output)
		}
		s.output = output
	}
	s.options.Instruction = &in
	return s.multiply(cmd, files[in.A], files[in.B])
}

// namesIn returns the distinct names of an instruction.
func namesIn(in mapmm.Instruction) []string {
	names := slices.Compact([]string{in.A, in.B})
	if !slices.Contains(names, in.C) {
		names = append(names, in.C)
	}
	return names
}

// bind reads NAME=OPERAND arguments for the names of an instruction or an expression. The operands must be among them.
func bind(owner string, names, operands, bindings []string) (map[string]string, error) {
	files := map[string]string{}
	for _, binding := range bindings {
		name, file, _ := strings.Cut(binding, "=")
		switch {
		case name == "" || file == "":
			return nil, cli.Usagef("%q is not NAME=OPERAND, such as %s=x.npy", binding, operands[0])
		case !slices.Contains(names, name):
			return nil, cli.Usagef("the %s has no name %q; it has %s", owner, name, english.WordSeries(names, "and"))
		case files[name] != "":
			return nil, cli.Usagef("%s is bound twice, to %s and to %s; drop one", name, files[name], file)
		}
		files[name] = file
	}
	for _, name := range operands {
		if files[name] == "" {
			return nil, cli.Usagef("the %s's operand %s is not bound; add %[2]s=FILE", owner, name)
		}
	}
	return files, nil
}

// completeBindings offers the names that are not bound yet, and then files.
func completeBindings(_ *cobra.Command, args []string, typed string) (names []string, _ cobra.ShellCompDirective) {
	if len(args) == 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	in, err := mapmm.ParseInstruction(strings.Trim(args[0], `'"`))
	if err != nil || strings.Contains(typed, "=") {
		return nil, cobra.ShellCompDirectiveDefault
	}
	for _, name := range namesIn(in) {
		if !slices.ContainsFunc(args[1:], func(binding string) bool { return strings.HasPrefix(binding, name+"=") }) {
			names = append(names, name+"=")
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}
