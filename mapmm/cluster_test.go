package mapmm_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/cluster"
	"github.com/mapmm/mapmm/cluster/spark"
	"github.com/mapmm/mapmm/formats/all"
	"github.com/mapmm/mapmm/internal/testenv"
	"github.com/mapmm/mapmm/mapmm"
)

type testCluster struct {
	client mapmm.Executor
	dir    string
	stored atomic.Int64
}

// clusters has the cluster of each test that has one, by the test's name.
var clusters sync.Map

func clusterOf(t testing.TB) *testCluster {
	if names := strings.Split(t.Name(), "/"); len(names) > 1 {
		if c, found := clusters.Load(names[0] + "/" + names[1]); found {
			return c.(*testCluster)
		}
	}
	return nil
}

func clientOf(t testing.TB, started *testenv.Cluster) *cluster.Client {
	key, err := cluster.ReadKey(started.KeyFile)
	require.NoError(t, err)
	client, err := cluster.NewClient(cluster.Options{Key: key, Addresses: []string{started.Workers[0].Address}})
	require.NoError(t, err)
	return client
}

// seedsOf returns fewer for a cluster, on which each job takes longer.
func seedsOf(t testing.TB, local uint64) uint64 {
	if clusterOf(t) != nil {
		return local / 2
	}
	return local
}

// store returns an operand as it is, for the driver to stream, or else in a file that the workers see.
func store[T blocks.Float](t testing.TB, c *testCluster, m matrix[T], operand mapmm.Operand) mapmm.Operand {
	extensions := []string{"", ".npy", ".npy"}
	if m.sparse {
		extensions = []string{"", ".npz", ".mtx"}
	}
	if m.sparse && blocks.TypeOf[T]() == blocks.Float32 {
		extensions = extensions[:2] // Text is read as float64.
	}
	n := c.stored.Add(1)
	extension := extensions[int(n+n/7)%len(extensions)]
	if extension == "" {
		return operand
	}
	path := filepath.Join(c.dir, fmt.Sprint(n, extension))
	target, err := all.Target(path)
	require.NoError(t, err)
	_, err = mapmm.Convert(t.Context(), mapmm.From(operand.Source()), target, mapmm.Options{})
	require.NoError(t, err)
	operand, err = mapmm.Open(t.Context(), all.Opener{}, path)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, operand.Close()) })
	if m.turned {
		return operand.T()
	}
	return operand
}

func TestOnACluster(t *testing.T) {
	sizes := []int{1, 2, 5}
	if testing.Short() {
		sizes = []int{2}
	}
	for _, workers := range sizes {
		t.Run(fmt.Sprint(workers, " workers"), func(t *testing.T) {
			started := testenv.NewCluster(t, workers)
			clusters.Store(t.Name(), &testCluster{client: clientOf(t, started), dir: started.Dir})
			runRemoteTests(t)
		})
	}
}

func TestOnSpark(t *testing.T) {
	testenv.Long(t)
	t.Run("stand-in", func(t *testing.T) {
		client, err := spark.NewClient(spark.Options{Master: "local", Scratch: t.TempDir(), Submit: testenv.SparkStandIn(t), Worker: testenv.Program(t, "cmd/worker")})
		require.NoError(t, err)
		defer client.Close()
		clusters.Store(t.Name(), &testCluster{client: client, dir: t.TempDir()})
		runRemoteTests(t)
	})
}

func runRemoteTests(t *testing.T) {
	t.Run("products", TestProductsAreRightAndHaveTheSameBits)
	t.Run("cuts", TestACutKeepsWhatSortingTheWholeProductWould)
	t.Run("few rows", TestATopKOfFewRowsIsSharedOutByColumns)
	t.Run("gram", TestHalfAGramMatrixGivesTheBitsOfTheWhole)
	t.Run("chains", TestChainsMatchGonum)
	t.Run("chain bits", TestAChainHasTheBitsOfItsProducts)
	t.Run("chain vectors", TestAVectorBetweenProductsIsARowOrAColumn)
	t.Run("one pass", TestOnePassGivesTheBitsOfTwoProducts)
	t.Run("kept", TestAKeptOperandGivesTheBitsOfSingleProducts)
	t.Run("normalized", TestAKeptOperandIsNormalizedOnce)
	t.Run("larger", TestLargerProductsMatchGonumOnAnyThreads)
	t.Run("blocks", TestSumAcrossBlocksIsStable)
	t.Run("runs", TestSumAcrossSparseRunsIsStable)
	t.Run("NaN", TestZeroTimesNaNDependsOnTheFormatAlone)
	t.Run("normalized", TestProductsOfNormalizedRowsAreThoseOfTheirCopies)
	t.Run("huge", TestSparseTimeFollowsTheEntries)
}
