package cluster_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/cluster"
	"github.com/mapmm/mapmm/formats/mem"
	"github.com/mapmm/mapmm/mapmm"
)

func must[V any](value V, err error) V {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func Example() {
	dir := must(os.MkdirTemp("", "example"))
	defer os.RemoveAll(dir) //nolint:errcheck // It is only an example's.
	keyFile := filepath.Join(dir, "cluster.key")
	must(keyFile, cluster.WriteKey(keyFile))
	key := must(cluster.ReadKey(keyFile))

	// As a rule, workers are processes of cmd/worker on other machines.
	worker := must(cluster.NewWorker(cluster.WorkerOptions{Key: key, Listen: "127.0.0.1:0", Log: slog.New(slog.DiscardHandler)}))
	ctx, drain := context.WithCancel(context.Background())
	stopped := make(chan error)
	go func() { stopped <- worker.Run(ctx) }()

	client := must(cluster.NewClient(cluster.Options{Key: key, Addresses: []string{worker.Status().Address}}))
	a := mapmm.From(must(mem.Dense(blocks.RowMajor(2, 2, []float64{1, 2, 3, 4}))))
	var product mem.DenseResult[float64]
	must(mapmm.Multiply(ctx, a, a.T(), &product, mapmm.Options{Executor: client}))
	drain()
	fmt.Println(product.Cells.Data, <-stopped)
	// Output: [5 11 11 25] <nil>
}
