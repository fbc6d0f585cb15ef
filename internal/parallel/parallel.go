// Package parallel owns the loop that spreads numbered work over threads.
package parallel

import (
	"context"
	"sync"
)

// For runs tasks 0 to count-1, starting them in order, on at most the given
// number of threads, the caller's among them. A failure cancels the later tasks
// only, so the error returned is always that of the first task that fails.
func For[N int | int64](ctx context.Context, threads int, count N, task func(ctx context.Context, thread int, i N) error) error {
	threads = int(min(N(threads), count))
	type running struct {
		task   N
		cancel context.CancelFunc
	}
	var (
		mu      sync.Mutex
		next    N
		end     = count
		failure error
		current = make([]running, threads)
	)
	work := func(thread int) {
		// A thread that is cancelled has no task left to start.
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		mu.Lock()
		for next < end && ctx.Err() == nil {
			i := next
			next++
			current[thread] = running{i, cancel}
			mu.Unlock()
			err := task(ctx, thread, i)
			mu.Lock()
			if err != nil && i < end {
				end, failure = i, err
				for _, other := range current {
					if other.task > i {
						other.cancel()
					}
				}
			}
		}
		mu.Unlock()
	}
	var group sync.WaitGroup
	for thread := 1; thread < threads; thread++ {
		group.Go(func() { work(thread) })
	}
	work(0)
	group.Wait()
	if err := ctx.Err(); err != nil {
		return err
	}
	return failure
}
