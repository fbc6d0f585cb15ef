//go:build !unix

package kernel

import "testing"

// beforeUnreadablePage has no page to offer here, which leaves the guard cells.
func beforeUnreadablePage[T Float](_ *testing.T, n int) []T { return make([]T, n) }
