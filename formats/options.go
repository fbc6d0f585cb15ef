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

// Allow fails if an option other than format and the given ones is set.
func (o Options) Allow(format string, names ...string) error {
	names = append([]string{"format"}, names...)
	for _, name := range slices.Sorted(maps.Keys(o)) {
		if !slices.Contains(names, name) {
			return fmt.Errorf("%s has no option %q: it takes %s", format, name, strings.Join(names, ", "))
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
