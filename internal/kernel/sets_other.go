//go:build !amd64 && !arm64

package kernel

func vectorSets32() []*Set[float32] { return nil }

func vectorSets64() []*Set[float64] { return nil }
