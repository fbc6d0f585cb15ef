package text

import (
	"regexp"
	"sync"
)

// Pattern compiles an expression on first use, so that other formats do not pay for it.
func Pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
