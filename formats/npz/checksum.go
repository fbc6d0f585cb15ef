package npz

import "hash/crc32"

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
	crc, power := c.crc, uint32(1<<(31-8)) // The top bit stands for x^0.
	for n := next.size; n > 0; n >>= 1 {
		if n&1 != 0 {
			crc = multiply(crc, power)
		}
		power = multiply(power, power)
	}
	return checksum{crc ^ next.crc, c.size + next.size}
}

// multiply returns a·b modulo the CRC's polynomial.
func multiply(a, b uint32) (product uint32) {
	for ; a != 0; a <<= 1 {
		product ^= b & -(a >> 31)
		b = b>>1 ^ crc32.IEEE&-(b&1)
	}
	return product
}
