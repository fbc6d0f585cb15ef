package mapmm_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/mapmm"
)

// A cluster cancels the slower copy of a task, which may be the one that fetches what all share.
func TestCancellingOneTaskLeavesTheOthersAlone(t *testing.T) {
	t.Parallel()
	m := ones(4, 4)
	m.sparse = true
	a, b, opener := pair[float64]{m, m}.open(t)
	plan, err := mapmm.Explain(t.Context(), a, b, mapmm.Options{})
	require.NoError(t, err)

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var runner mapmm.Runner
	var hit atomic.Bool
	other := make(chan error, 1)
	f := &faults{fail: func() error {
		hit.Store(true)
		go func() { other <- runner.Run(t.Context(), plan.Task(0), discard{}) }()
		time.Sleep(100 * time.Millisecond) // The other task comes to wait for this fetch.
		cancel()
		return nil
	}}
	f.left.Store(1)
	opener["b"] = faultyCompressed{opener["b"].(formats.CompressedSource), f}
	runner, err = mapmm.OpenRunner(t.Context(), plan.Job, opener, mapmm.Options{})
	require.NoError(t, err)
	require.ErrorIs(t, runner.Run(ctx, plan.Task(0), discard{}), context.Canceled)
	require.True(t, hit.Load())
	require.NoError(t, <-other)
	require.NoError(t, runner.Close())
}
