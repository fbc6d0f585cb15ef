package reblock

import (
	"context"
	"sync"
)

// inParallel runs tasks 0 to count-1, starting them in order, on at most the
// given number of threads. A failure cancels the later tasks only, so the error
// returned is always that of the first task that fails.
func inParallel(ctx context.Context, threads, count int, task func(ctx context.Context, thread, i int) error) error {
	threads = min(threads, count)
	type running struct {
		task   int
		cancel context.CancelFunc
	}
	var (
		mu      sync.Mutex
		next    int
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
