package columnar

import (
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

// hold has eight scans each take buffers of the given sizes, and returns the most that were complete at once.
func hold(t *testing.T, limit int64, sizes ...int64) int32 {
	var holders, most atomic.Int32
	synctest.Test(t, func(t *testing.T) {
		var scans sync.WaitGroup
		for range 8 {
			scans.Go(func() {
				m := &Memory{limit: limit}
				for _, size := range sizes {
					time.Sleep(time.Second)
					b := m.NewBuffer()
					defer b.Free()
					if _, err := b.Take(size); err != nil {
						t.Error(err)
					}
				}
				holders.Add(1)
				time.Sleep(time.Second)
				most.Store(max(most.Load(), holders.Load()))
				time.Sleep(time.Second)
				holders.Add(-1)
			})
		}
		scans.Wait()
	})
	assert.Zero(t, beyond.bytes)
	return most.Load()
}

func TestScansShareOneLimit(t *testing.T) {
	const mib = 1 << 20
	assert.EqualValues(t, 8, hold(t, mib, allowance))
	assert.EqualValues(t, 3, hold(t, 30*mib, allowance+10*mib))
	// Each holds a part and waits for more, and still all finish.
	assert.Less(t, hold(t, 30*mib, allowance+10*mib, 20*mib), int32(3))
}
