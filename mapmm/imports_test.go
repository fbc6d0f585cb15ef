package mapmm_test

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheLibraryLinksNoClusterAndNoFileFormat(t *testing.T) {
	t.Parallel()
	packages, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".", "../blocks").Output()
	require.NoError(t, err)
	assert.Contains(t, string(packages), "mapmm/internal/kernel")
	assert.NotRegexp(t, `memberlist|parquet|arrow|minio|net/http|mapmm/cluster|formats/all`, string(packages))
}
