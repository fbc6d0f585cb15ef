// Pagerank ranks the nodes of an edge list, which it reads once.
//
//	go run ./examples/pagerank graph.edges
package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"os"
	"slices"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats/all"
	"github.com/mapmm/mapmm/formats/mem"
	"github.com/mapmm/mapmm/mapmm"
)

const (
	damping = 0.85
	steps   = 20
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: pagerank EDGES")
	}
	ranks, err := pageRank(context.Background(), os.Args[1], mapmm.Options{})
	if err != nil {
		log.Fatal(err)
	}
	best := make([]int, 0, 11)
	for node, rank := range ranks {
		at, _ := slices.BinarySearchFunc(best, rank, func(other int, rank float64) int { return cmp.Compare(rank, ranks[other]) })
		best = slices.Insert(best, at, node)[:min(len(best)+1, 10)]
	}
	for _, node := range best {
		fmt.Println(node, ranks[node])
	}
}

// pageRank runs on a cluster if opts has an Executor.
func pageRank(ctx context.Context, path string, opts mapmm.Options) ([]float64, error) {
	// With each row scaled to a sum of 1, a node shares its rank among its links.
	links, err := mapmm.Open(ctx, all.Opener{}, path+"?format=edges&normalize=l1")
	if err != nil {
		return nil, err
	}
	defer func() { _ = links.Close() }()
	incoming, err := mapmm.Keep(ctx, links.T(), opts)
	if err != nil {
		return nil, err
	}
	defer incoming.Close()

	n := int(incoming.Info().Rows)
	ranks, passed := blocks.NewDense[float64](n, 1), mem.DenseResult[float64]{}
	for i := range ranks.Data {
		ranks.Data[i] = 1 / float64(n)
	}
	vector, err := mem.Dense(ranks)
	if err != nil {
		return nil, err
	}
	for range steps {
		if _, err := incoming.Multiply(ctx, mapmm.From(vector), &passed); err != nil {
			return nil, err
		}
		// What is not passed along links, as by nodes that have none, goes to all alike.
		rest := 1.0
		for _, rank := range passed.Cells.Data {
			rest -= damping * rank
		}
		for i, rank := range passed.Cells.Data {
			ranks.Data[i] = damping*rank + rest/float64(n)
		}
	}
	return ranks.Data, nil
}
