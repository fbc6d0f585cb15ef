// Scoring applies a linear model to the rows of a table, and keeps their ids.
//
//	go run ./examples/scoring 'examples/features.csv?id=user_id' examples/weights.mtx scores.csv
package main

import (
	"context"
	"log"
	"os"

	"github.com/mapmm/mapmm/formats/all"
	"github.com/mapmm/mapmm/mapmm"
)

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: scoring FEATURES WEIGHTS OUTPUT")
	}
	if err := score(context.Background(), os.Args[1], os.Args[2], os.Args[3]); err != nil {
		log.Fatal(err)
	}
}

// score takes a table of any size: its rows are multiplied as they are read.
func score(ctx context.Context, featuresPath, weightsPath, outputPath string) error {
	features, err := mapmm.Open(ctx, all.Opener{}, featuresPath)
	if err != nil {
		return err
	}
	defer func() { _ = features.Close() }()
	weights, err := mapmm.Open(ctx, all.Opener{}, weightsPath)
	if err != nil {
		return err
	}
	defer func() { _ = weights.Close() }()
	scores, err := all.Target(outputPath)
	if err != nil {
		return err
	}
	_, err = mapmm.Multiply(ctx, features, weights, scores, mapmm.Options{Memory: 256 << 20})
	return err
}
