package reblock

import (
	"math"
	"unsafe"
)

// The functions here give some loops a head start. Each does the first records
// four at a time, if they are narrow and the CPU can, and leaves the rest to the loop.

type narrow = record[uint32]

// byFours returns the first record, and how many the vector routines can take.
func byFours[I index](records []record[I]) (first *narrow, n int) {
	if !vectorized || unsafe.Sizeof(I(0)) != 4 {
		return nil, 0
	}
	return (*narrow)(unsafe.Pointer(unsafe.SliceData(records))), len(records) &^ 3
}

// startBounds returns the least and the greatest indices of the first n records.
func startBounds[I index](records []record[I]) (least, greatest record[I], n int) {
	first, n := byFours(records)
	if n == 0 {
		return record[I]{row: ^I(0), col: ^I(0)}, record[I]{}, 0
	}
	var low, high narrow
	vectorBounds(first, n, &low, &high)
	return record[I]{row: I(low.row), col: I(low.col)}, record[I]{row: I(high.row), col: I(high.col)}, n
}

// startSorted returns a number of records after the first that are all in order.
func startSorted[I index](records []record[I]) int { return startRise(records, 1, -1) }

// startCanonical is startSorted for keys that differ and values that do not vanish.
func startCanonical[I index](records []record[I], zero vanishing) int {
	return startRise(records, 0, int64(math.Float64bits(float64(zero))))
}

// startRise passes records whose key plus slack is above the one before, and
// whose value has bits above zero without its sign.
func startRise[I index](records []record[I], slack, zero int64) int {
	if first, n := byFours(records[:len(records)-1]); n > 0 {
		return vectorRise(first, n, slack, zero)
	}
	return 0
}

// prefixTerms is a prefix for rows and columns side by side, and the lift of its high half.
type prefixTerms struct {
	least, down, up [2]uint32
	highMask, lift  uint32
}

// startHalves is findHalves for the first n records.
func startHalves[I index](halves []uint32, records []record[I], p prefix, half uint) (n int) {
	first, n := byFours(records)
	if n > 0 {
		vectorHalves(&halves[:n][0], first, n, &prefixTerms{
			least: [2]uint32{uint32(p.minRow), uint32(p.minCol)}, down: [2]uint32{uint32(p.rowDown), uint32(p.colDown)},
			up: [2]uint32{uint32(p.rowUp)}, highMask: ^uint32(0) << half, lift: uint32(passBits - half),
		})
	}
	return n
}
