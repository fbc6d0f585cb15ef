//go:build !linux

package memory

// Elsewhere than on Linux, every buffer lies on Go's heap.
func mapAnonymous(int) (mapping, usable []byte) { return nil, nil }

func unmap([]byte) {}
