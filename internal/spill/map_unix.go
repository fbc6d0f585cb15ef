//go:build unix

package spill

import (
	"os"

	"golang.org/x/sys/unix"
)

// MostSlabs are enough to make the cost of a look small.
const MostSlabs = 16

func mapRange(f *os.File, off int64, n int) (data []byte, release func(), err error) {
	data, err = unix.Mmap(int(f.Fd()), off, n, unix.PROT_READ, unix.MAP_SHARED)
	// Unmapping fails only for what is not a mapping.
	return data, func() { _ = unix.Munmap(data) }, err
}
