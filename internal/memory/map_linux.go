package memory

import "golang.org/x/sys/unix"

// mapAnonymous returns a mapping and the size bytes in it that are to be used,
// or nil if the system refuses.
func mapAnonymous(size int) (mapping, usable []byte) {
	slack, resident := 0, Resident(size)
	if resident >= hugePage {
		slack = hugePage
	}
	mapping, err := unix.Mmap(-1, 0, resident+slack, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, nil
	}
	if slack == 0 {
		// So small a buffer is as a rule filled, and one call costs less than its page faults.
		_ = unix.Madvise(mapping, unix.MADV_POPULATE_WRITE)
		return mapping, mapping
	}
	usable = alignUp(mapping, hugePage)
	// Only whole huge pages are asked for, so no more is resident than was planned.
	_ = unix.Madvise(usable[:resident&^(hugePage-1)], unix.MADV_HUGEPAGE) // Advice may be declined.
	return mapping, usable[:size]
}

func unmap(mapping []byte) { _ = unix.Munmap(mapping) } // It fails only for what is not a mapping.
