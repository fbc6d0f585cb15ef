package parallel

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestForRunsEachTaskOnce(t *testing.T) {
	var runs [100]atomic.Int32
	require.NoError(t, For(t.Context(), 7, len(runs), func(_ context.Context, _, i int) error {
		runs[i].Add(1)
		return nil
	}))
	for i := range runs {
		assert.EqualValues(t, 1, runs[i].Load())
	}
}

func TestForReturnsTheErrorOfTheEarliestTask(t *testing.T) {
	cancelled := make(chan struct{})
	err := For(t.Context(), 3, 3, func(ctx context.Context, _, i int) error {
		switch i {
		case 0:
			<-cancelled
			if ctx.Err() != nil {
				return ctx.Err()
			}
		case 1:
			defer close(cancelled)
		case 2:
			<-ctx.Done()
		}
		return fmt.Errorf("task %d", i)
	})
	assert.EqualError(t, err, "task 0")
}
