package npz

import (
	"hash/crc32"
	"math/bits"
	"sync"
)

// checksum is the CRC-32 and the length of some bytes. Checksums that were
// taken apart, on any thread, can be joined into that of the whole.
type checksum struct {
	crc  uint32
	size int64
}

func checksumOf(p []byte) checksum { return checksum{crc32.ChecksumIEEE(p), int64(len(p))} }

// then returns the checksum of c's bytes followed by those of next. A CRC is a
// remainder of polynomials, so each byte that follows multiplies it by x^8.
func (c checksum) then(next checksum) checksum {
	crc, powers := c.crc, bytePowers()
	for n := uint64(next.size); n > 0; n &= n - 1 {
		crc = multiply(crc, powers[bits.TrailingZeros64(n)])
	}
	return checksum{crc ^ next.crc, c.size + next.size}
}

// bytePowers gives x^8 to the power of each power of two.
var bytePowers = sync.OnceValue(func() *[64]uint32 {
	powers := [64]uint32{1 << (31 - 8)} // The top bit stands for x^0.
	for i := range powers[1:] {
		powers[i+1] = multiply(powers[i], powers[i])
	}
	return &powers
})

// multiply returns a·b modulo the CRC's polynomial.
func multiply(a, b uint32) (product uint32) {
	for ; a != 0; a <<= 1 {
		product ^= b & -(a >> 31)
		b = b>>1 ^ crc32.IEEE&-(b&1)
	}
	return product
}
