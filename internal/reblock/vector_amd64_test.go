package reblock

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestThePortableKernelMeansNoAssembly(t *testing.T) {
	t.Setenv("MAPMM_KERNEL", "portable")
	assert.False(t, mayVectorize())
}
