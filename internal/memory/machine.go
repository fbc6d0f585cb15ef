package memory

import (
	"math"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
	system "github.com/pbnjay/memory"
)

// Machine returns the memory of the machine or, if that is less, of the container.
var Machine = sync.OnceValue(func() int64 {
	total := system.TotalMemory()
	if limit, err := memlimit.FromCgroup(); err == nil && limit > 0 {
		total = min(total, limit)
	}
	return int64(min(total, math.MaxInt64))
})
