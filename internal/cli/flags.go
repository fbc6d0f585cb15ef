package cli

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// Parsed returns a flag value that stores in target what parse returns. An
// error of parse is shown after the name of the flag or of its variable.
func Parsed[T any](target *T, parse func(string) (T, error)) pflag.Value {
	return parsed(func(text string) (err error) {
		*target, err = parse(text)
		return err
	})
}

// parsed shows no type and no default: a flag's usage text gives both.
type parsed func(string) error

func (p parsed) Set(text string) error { return p(text) }
func (parsed) String() string          { return "" }
func (parsed) Type() string            { return "value" }

// List returns a flag value that may be given several times, each with items between separators.
func List(target *[]string, separator string, parse func(string) (string, error)) pflag.Value {
	return parsed(func(text string) error {
		for item := range strings.SplitSeq(text, separator) {
			value, err := parse(strings.TrimSpace(item))
			if err != nil {
				return err
			}
			*target = append(*target, value)
		}
		return nil
	})
}

// Folders is a List that is separated as $PATH is, unless the whole is a folder's name.
func Folders(target *[]string) pflag.Value {
	return parsed(func(text string) error {
		dirs := filepath.SplitList(text)
		if _, err := os.Stat(text); err == nil {
			dirs = []string{text}
		}
		if len(dirs) == 0 || slices.Contains(dirs, "") {
			return errors.New("a folder's name is empty")
		}
		*target = append(*target, dirs...)
		return nil
	})
}

// Count returns a flag value for a decimal number from least to most.
func Count[T int | int64 | uint64](target *T, least, most T) pflag.Value {
	return Parsed(target, func(text string) (T, error) {
		n, err := strconv.ParseUint(text, 10, 64)
		if err != nil || n < uint64(least) || n > uint64(most) {
			return 0, fmt.Errorf("%q is not a whole number from %d to %d", text, least, most)
		}
		return T(n), nil
	})
}

// Number returns a flag value for a number that may be left out.
func Number(target **float64) pflag.Value {
	return Parsed(target, func(text string) (*float64, error) {
		x, err := strconv.ParseFloat(text, 64)
		if err != nil || math.IsNaN(x) {
			return nil, fmt.Errorf("%q is not a number", text)
		}
		return &x, nil
	})
}

// Size returns a flag value for at least so many bytes, such as 2GiB or 1.5G.
func Size(target *int64, least int64) pflag.Value {
	return Parsed(target, func(text string) (int64, error) {
		bytes, err := humanize.ParseBytes(text)
		switch {
		// ParseBytes drops commas, and would read 1,5G as 15G.
		case err != nil || bytes > math.MaxInt64 || strings.Contains(text, ","):
			return 0, fmt.Errorf("%q is not a size, such as 2GiB, 256MiB or 1.5G", text)
		case int64(bytes) < least:
			return 0, fmt.Errorf("%q is %s, and the least accepted is %s", text, humanize.IBytes(bytes), humanize.IBytes(uint64(least)))
		}
		return int64(bytes), nil
	})
}

// Choice adds a flag that takes one of the choices, in any case, and completes them.
func Choice[T ~string](cmd *cobra.Command, target *T, name, usage string, choices ...string) {
	cmd.Flags().Var(Parsed(target, func(text string) (T, error) {
		if choice := strings.ToLower(text); slices.Contains(choices, choice) {
			return T(choice), nil
		}
		return "", fmt.Errorf("%q is not %s", text, english.WordSeries(choices, "or"))
	}), name, usage)
	Complete(cmd, name, cobra.ShellCompDirectiveNoFileComp, choices...)
}

// Complete says what a shell offers as the value of a flag.
func Complete(cmd *cobra.Command, flag string, directive cobra.ShellCompDirective, choices ...string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, directive)))
}

// FlagError words a failure to parse cmd's flags, for SetFlagErrorFunc.
func FlagError(cmd *cobra.Command, err error) error {
	if invalid, ok := err.(*pflag.InvalidValueError); ok { //nolint:errorlint // pflag returns it as it is.
		return badValue("--"+invalid.GetFlag().Name, invalid.GetFlag(), invalid.GetValue(), invalid.Unwrap())
	}
	return Usagef("%w; see '%s --help'", err, cmd.CommandPath())
}

func badValue(origin string, flag *pflag.Flag, text string, err error) error {
	if flag.Value.Type() == "bool" {
		return Usagef("%s: %q is not true or false", origin, text)
	}
	return Usagef("%s: %w", origin, err)
}

// Variable returns the environment variable that stands for a flag.
func Variable(flag string) string {
	return "MAPMM_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// ReadEnvironment sets each flag that was not given from its variable, unless
// that is empty. Changed goes on telling which flags were given.
func ReadEnvironment(flags *pflag.FlagSet) (failure error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		text := os.Getenv(Variable(flag.Name))
		// These two are not settings, and build scripts use MAPMM_VERSION for a number.
		if text == "" || flag.Changed || failure != nil || flag.Name == "help" || flag.Name == "version" {
			return
		}
		if err := flag.Value.Set(text); err != nil {
			failure = badValue(Variable(flag.Name), flag, text, err)
		}
	})
	return failure
}
