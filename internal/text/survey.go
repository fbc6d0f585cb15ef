package text

import (
	"context"
	"runtime"

	"github.com/mapmm/mapmm/internal/parallel"
	"github.com/mapmm/mapmm/partition"
)

// maxSurveyors is enough goroutines to look at text as fast as it can be read.
const maxSurveyors = 16

// Survey is the parallel pass that a source makes over its splits when a scan of
// one depends on the others. It returns what visit found in each.
func Survey[T any](ctx context.Context, splits []partition.Split, visit func(context.Context, partition.Split) (T, error)) ([]T, error) {
	found := make([]T, len(splits))
	return found, parallel.For(ctx, min(runtime.GOMAXPROCS(0), maxSurveyors), len(splits), func(ctx context.Context, _, i int) (err error) {
		found[i], err = visit(ctx, splits[i])
		return err
	})
}
