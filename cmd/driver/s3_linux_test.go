package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mapmm/mapmm/internal/testenv"
)

func TestS3StaysUnderTheCap(t *testing.T) {
	bucket, dir := testenv.StartS3(t), t.TempDir()
	// B alone is larger than the cap.
	newDriver(t, dir, "generate", "4x120000", "-o", "A.npy").succeeds()
	newDriver(t, dir, "generate", "120000x160", "-o", "B.npy").succeeds()
	upload(t, bucket, dir)
	newDriver(t, dir, "multiply", "A.npy", "B.npy", "-o", "C.npy").succeeds()
	peakOf(t, dir, 128*mib, "multiply", bucket.URL+"/A.npy", bucket.URL+"/B.npy", "-o", bucket.URL+"/C.npy")
	assert.Equal(t, digestOf(t, dir, "C.npy"), digest(string(bucket.Get(t, "C.npy"))))
}
