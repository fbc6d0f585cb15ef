package kernel

import "golang.org/x/sys/cpu"

func vectorSets32() []*Set[float32] { return supported(&avx512F32, &avx2F32) }

func vectorSets64() []*Set[float64] { return supported(&avx512F64, &avx2F64) }

func supported[T Float](avx512, avx2 *Set[T]) []*Set[T] {
	var sets []*Set[T]
	if cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512VL && cpu.X86.HasBMI2 {
		sets = append(sets, avx512)
	}
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		sets = append(sets, avx2)
	}
	return sets
}
