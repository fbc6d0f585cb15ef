package kernel

import "unsafe"

// callElements bounds the data that one assembly call streams, since it cannot be preempted.
const callElements = 16 << 10

// zeroLine stands in for corrections that are absent.
var zeroLine [lineBytes / 8]float64

// Merge adds (addend, addendCorr) to (sum, corr), element by element:
//
//	sum, err = TwoSum(sum, addend)
//	corr = (corr + addendCorr) + err
//
// A nil addendCorr counts as zeros, and so does the old content of corr if fresh.
func (s *Set[T]) Merge(sum, corr, addend, addendCorr []T, fresh bool) {
	n := len(sum)
	must(len(corr) >= n && len(addend) >= n && (addendCorr == nil || len(addendCorr) >= n), badBuffer)
	oldCorr, oldStep := orZeros(corr, fresh)
	addendCorr, addendStep := orZeros(addendCorr, addendCorr == nil)
	whole := n &^ (s.lanes - 1)
	for i := 0; i < whole; i += callElements {
		s.merge(&sum[i], &corr[i], &addend[i], &oldCorr[i*oldStep], &addendCorr[i*addendStep],
			oldStep, addendStep, min(callElements, whole-i)/s.lanes)
	}
	for i := whole; i < n; i++ {
		sum[i], corr[i] = merged(sum[i], oldCorr[i*oldStep], addend[i], addendCorr[i*addendStep])
	}
}

func orZeros[T Float](values []T, absent bool) (_ []T, step int) {
	if absent {
		return unsafe.Slice((*T)(unsafe.Pointer(&zeroLine)), perLine[T]()), 0
	}
	return values, 1
}

func merged[T Float](sum, corr, addend, addendCorr T) (newSum, newCorr T) {
	sum, err := TwoSum(sum, addend)
	return Canonical(sum), Canonical((corr + addendCorr) + err)
}

// Resolve sets dst[i] = Resolved(sum[i], corr[i]) for every i of dst, which may be sum itself.
func (s *Set[T]) Resolve(dst, sum, corr []T) {
	n := len(dst)
	must(len(sum) >= n && len(corr) >= n, badBuffer)
	whole := n &^ (s.lanes - 1)
	for i := 0; i < whole; i += callElements {
		s.resolve(&dst[i], &sum[i], &corr[i], min(callElements, whole-i)/s.lanes)
	}
	for i := whole; i < n; i++ {
		dst[i] = Resolved(sum[i], corr[i])
	}
}
