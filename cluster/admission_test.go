package cluster

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAdmissionTakesTurnsAndEvictsOnlyTheIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, evictions := newAdmission(100), 0
		first, second := &tenant{bytes: 60, evict: func() { evictions++ }}, &tenant{bytes: 60}
		enter := func(ctx context.Context, who *tenant) chan error {
			entered := make(chan error, 1)
			go func() { entered <- a.enter(ctx, who) }()
			synctest.Wait()
			return entered
		}
		require.NoError(t, <-enter(t.Context(), first))
		a.leave(first)
		require.NoError(t, <-enter(t.Context(), first))
		assert.Zero(t, evictions, "nobody needed the room")

		waiting := enter(t.Context(), second)
		assert.Empty(t, waiting)
		require.NoError(t, <-enter(t.Context(), first), "its turn goes on")
		a.leave(first)
		time.Sleep(turn)
		again := enter(t.Context(), first)
		assert.Empty(t, again, "its turn is over")

		a.leave(first)
		require.NoError(t, <-waiting)
		assert.Equal(t, 1, evictions)
		ctx, cancel := context.WithCancel(t.Context())
		cancelled := enter(ctx, &tenant{bytes: 1})
		cancel()
		require.ErrorIs(t, <-cancelled, context.Canceled)
		assert.Empty(t, again)

		a.leave(second)
		require.NoError(t, <-again)
		a.leave(first)
		a.drop(first)
		assert.EqualValues(t, 100, a.free)
	})
}
