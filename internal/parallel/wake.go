package parallel

import (
	"context"
	"sync"
)

// WakeAtEnd wakes those who wait on changed when ctx ends, unless stop was called.
func WakeAtEnd(ctx context.Context, changed *sync.Cond) (stop func() bool) {
	return context.AfterFunc(ctx, func() {
		changed.L.Lock()
		defer changed.L.Unlock()
		changed.Broadcast()
	})
}
