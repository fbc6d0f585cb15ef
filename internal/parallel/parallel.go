// Package parallel owns the loop that spreads numbered work over threads.
package parallel

import (
	"context"
	"sync"
	"sync/atomic"
)

// For calls do for 0, 1, ..., n-1 on up to threads goroutines, the caller's
// among them, starting the calls in order. The first error cancels the context
// of the others and is returned. No two concurrent calls have the same thread.
func For(ctx context.Context, threads int, n int64, do func(ctx context.Context, thread int, i int64) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var next atomic.Int64
	work := func(thread int) {
		for i := next.Add(1) - 1; i < n && ctx.Err() == nil; i = next.Add(1) - 1 {
			if err := do(ctx, thread, i); err != nil {
				cancel(err)
			}
		}
	}
	var others sync.WaitGroup
	for thread := 1; int64(thread) < min(int64(threads), n); thread++ {
		others.Go(func() { work(thread) })
	}
	work(0)
	others.Wait()
	return context.Cause(ctx)
}
