// Similarity lists, for each row of a matrix, the rows that are nearest by cosine.
//
//	go run ./examples/similarity examples/features.csv
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/all"
	"github.com/mapmm/mapmm/formats/mem"
	"github.com/mapmm/mapmm/mapmm"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: similarity MATRIX")
	}
	matches, err := nearest(context.Background(), os.Args[1], 10)
	if err != nil {
		log.Fatal(err)
	}
	for match := range matches.Cells() {
		fmt.Println(match.Row, match.Col, match.Val)
	}
}

func nearest(ctx context.Context, path string, k int64) (*blocks.Sparse[float32], error) {
	file, err := mapmm.Open(ctx, all.Opener{}, path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	rows := mapmm.From(formats.Normalize(file.Source(), formats.L2))
	var matches mem.SparseResult[float32]
	_, err = mapmm.Multiply(ctx, rows, rows.T(), &matches, mapmm.Options{TopK: k, SkipDiagonal: true, Type: blocks.Float32})
	return &matches.Entries, err
}
