package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/cluster"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/all"
	"github.com/mapmm/mapmm/internal/cli"
	"github.com/mapmm/mapmm/internal/generate"
	"github.com/mapmm/mapmm/mapmm"
)

const shapePrefix = "shape:"

// opener opens files and, if shapes is set, operands such as "shape:5000x10".
type opener struct {
	shapes  bool
	scratch string
	// cluster is set if the job runs on one.
	cluster *cluster.Client
}

func (o opener) Open(ctx context.Context, descriptor string) (formats.Source, error) {
	if cluster.IsSpread(descriptor) {
		if o.cluster == nil {
			return nil, cli.Usagef("%s lies on the workers' own disks, so only a job with --cluster can read it", descriptor)
		}
		return o.cluster.Open(ctx, descriptor)
	}
	text, isShape := strings.CutPrefix(descriptor, shapePrefix)
	if _, err := os.Lstat(descriptor); err == nil || !isShape {
		return all.Opener{Scratch: o.scratch}.Open(ctx, descriptor)
	}
	if !o.shapes {
		return nil, cli.Usagef("%s has no values, so only explain takes it; 'driver generate' makes a matrix of a shape", descriptor)
	}
	spec, err := parseShapeOperand(text)
	if err != nil {
		return nil, cli.Usagef("%s: %w", descriptor, err)
	}
	return spec.Outline(descriptor), nil
}

// spellOutStdin keeps an operand such as "-?format=csv" from being taken for flags.
func spellOutStdin(args []string) []string {
	spelled := slices.Clone(args)
	for i, arg := range args {
		isOutput := i > 0 && outputFlag.MatchString(args[i-1])
		if strings.HasPrefix(arg, "-?") && strings.Contains(arg, "=") && !isOutput {
			spelled[i] = "/dev/stdin" + arg[1:]
		}
	}
	return spelled
}

var outputFlag = regexp.MustCompile(`^(-[qv]*o|--output)$`)

// parseShapeOperand reads "5000x10?density=0.01&dtype=float32".
func parseShapeOperand(text string) (spec generate.Spec, err error) {
	shape, query, _ := strings.Cut(text, "?")
	spec = generate.Spec{Density: 1, Type: blocks.Float64}
	if spec.Shape, err = generate.ParseShape(shape); err != nil {
		return spec, err
	}
	options, err := url.ParseQuery(query)
	if err == nil && options.Has("density") {
		spec.Density, err = generate.ParseDensity(options.Get("density"))
	}
	if err == nil && options.Has("dtype") {
		spec.Type, err = blocks.ParseType(options.Get("dtype"))
	}
	for name, values := range options {
		if len(values) > 1 || (name != "density" && name != "dtype") {
			return spec, errors.New("the options of a shape are density and dtype, each at most once")
		}
	}
	return spec, err
}

// withOperands opens A and B, transposed as the flags say, for the length of a call to use.
func (s *settings) withOperands(cmd *cobra.Command, from opener, nameA, nameB string, use func(a, b mapmm.Operand) error) error {
	return s.withOperand(cmd, from, nameA, func(a mapmm.Operand) error {
		return s.withOperand(cmd, from, nameB, func(b mapmm.Operand) error {
			if s.transposeA {
				a = a.T()
			}
			if s.transposeB {
				b = b.T()
			}
			return s.adviseOnShapes(cmd, use(a, b))
		})
	})
}

func (s *settings) withOperand(cmd *cobra.Command, from opener, descriptor string, use func(mapmm.Operand) error) error {
	from.scratch = s.options.Scratch
	if len(s.cluster.options.Addresses) > 0 && s.options.Executor == nil {
		client, err := s.cluster.client()
		if err != nil {
			return err
		}
		s.options.Executor = client
	}
	// Only operands of equal openers can be known for the same matrix.
	from.cluster, _ = s.options.Executor.(*cluster.Client)
	operand, err := mapmm.Open(cmd.Context(), from, descriptor)
	if err != nil {
		return err
	}
	// It was only read, so nothing is lost if closing fails.
	defer func() { _ = operand.Close() }()
	return use(operand)
}

// adviseOnShapes words a shape mismatch in terms of the flags that would mend it.
func (s *settings) adviseOnShapes(cmd *cobra.Command, err error) error {
	mismatch, ok := errors.AsType[*mapmm.ShapeError](err)
	if !ok {
		return err
	}
	turnA, turnB := mismatch.TransposeA, mismatch.TransposeB
	// Where either would do, a flag that was given is the likelier mistake.
	if s.transposeB && !s.transposeA && !mismatch.B.Vector && mismatch.A.Cols == mismatch.B.Cols {
		turnA, turnB = false, true
	}
	var changes []string
	if turnA {
		changes = append(changes, toggle(cmd, "transpose-a", s.transposeA))
	}
	if turnB {
		changes = append(changes, toggle(cmd, "transpose-b", s.transposeB))
	}
	advice := cmp.Or(english.WordSeries(changes, "and"), "no transpose would fit, so check the operands")
	return fmt.Errorf("%w; %s", &mapmm.ShapeError{A: asMultiplied(mismatch.A, s.transposeA), B: asMultiplied(mismatch.B, s.transposeB)}, advice)
}

// toggle says how to switch a flag that is on or off.
func toggle(cmd *cobra.Command, flag string, on bool) string {
	switch {
	case !on:
		return "add --" + flag
	case cmd.Flags().Changed(flag):
		return "drop --" + flag
	}
	return "unset " + cli.Variable(flag)
}

// asMultiplied puts in an operand's name why its shape is not its file's.
func asMultiplied(info formats.Info, transposed bool) formats.Info {
	if transposed && !info.Vector {
		info.Name += " transposed"
	}
	return info
}

// completeOperands offers files for the first so many arguments.
func completeOperands(count int) cobra.CompletionFunc {
	return func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
		if len(args) < count {
			// Operands are known by their contents too, so no extension is left out.
			return nil, cobra.ShellCompDirectiveDefault
		}
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
}
