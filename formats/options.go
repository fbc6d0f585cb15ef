package formats

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/mapmm/mapmm/blocks"
)

// Options are the settings in a descriptor's query, such as rows=10.
type Options map[string]string

// normOption is open to every input, and is taken out before a format sees the rest.
const normOption = "normalize"

// TakeNorm removes the option normalize, and returns it.
func (o Options) TakeNorm() (Norm, error) {
	norm, err := o.Choice(normOption, string(L1), string(L2))
	delete(o, normOption)
	return Norm(norm), err
}

// Allow fails if an input has an option other than format and the given ones.
func (o Options) Allow(format string, names ...string) error {
	return o.allow(format, names, normOption)
}

// AllowOutput is Allow for an output.
func (o Options) AllowOutput(format string, names ...string) error {
	return o.allow(format+" output", names)
}

func (o Options) allow(format string, names []string, takenOut ...string) error {
	names = append([]string{"format"}, names...)
	for _, name := range slices.Sorted(maps.Keys(o)) {
		if !slices.Contains(names, name) {
			return fmt.Errorf("%s has no option %q: it takes %s", format, name, strings.Join(append(names, takenOut...), ", "))
		}
	}
	return nil
}

// Count returns an option that is a count, or Unknown if it is not set.
func (o Options) Count(name string) (int64, error) {
	text, ok := o[name]
	if !ok {
		return Unknown, nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 0 || n > blocks.MaxDimension {
		return 0, fmt.Errorf("option %s=%s must be a whole number from 0 to 2^62", name, text)
	}
	return n, nil
}

// Choice returns an option that is one of some words, or "" if it is not set.
func (o Options) Choice(name string, words ...string) (string, error) {
	text, ok := o[name]
	if word := strings.ToLower(text); !ok || slices.Contains(words, word) {
		return word, nil
	}
	last := len(words) - 1
	return "", fmt.Errorf("option %s=%s must be %s or %s", name, text, strings.Join(words[:last], ", "), words[last])
}
