package kernel

// Go requires Advanced SIMD of every arm64 CPU, so there is nothing to detect.

func vectorSets32() []*Set[float32] { return []*Set[float32]{&neonF32} }

func vectorSets64() []*Set[float64] { return []*Set[float64]{&neonF64} }
