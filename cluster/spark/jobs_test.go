package spark_test

import (
	"crypto/sha256"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/cluster/spark"
	"github.com/mapmm/mapmm/formats/all"
	"github.com/mapmm/mapmm/internal/generate"
	"github.com/mapmm/mapmm/internal/testenv"
	"github.com/mapmm/mapmm/mapmm"
)

func TestMain(m *testing.M) {
	defer testenv.RemovePrograms()
	m.Run()
}

// input is a random matrix in a file.
type input struct {
	name, shape string
	density     float64
}

// job is an expression of A and B, and the name of its output.
type job struct {
	name, expression string
	a, b             input
	output           string
	options          mapmm.Options
}

var (
	plain      = job{"plain", "A @ B", input{"a.npy", "3000x200", 1}, input{"b.npy", "200x70", 1}, "c.npy", mapmm.Options{}}
	multiBlock = job{"multi-block", "A @ B", input{"a.npy", "150x9000", 1}, input{"b.npy", "9000x130", 1}, "c.npy", mapmm.Options{BlockSize: 64}}
	textInput  = job{"text", "A @ B", input{"a $(x) 'é'.mtx", "9000x4000", 0.002}, input{"b;.csv", "4000x40", 1}, "c.csv", mapmm.Options{}}
	topK       = job{"top-k", "A @ B.T", input{"a.npy", "2500x32", 1}, input{"b.npy", "900x32", 1}, "c.csv", mapmm.Options{TopK: 5}}
	// Its partial sums are too many for the driver to add up.
	largeSums = job{"large sums", "A @ B", input{"a.npy", "640x2600", 1}, input{"b.npy", "2600x640", 1}, "c.npy", mapmm.Options{BlockSize: 64}}
	gram      = job{"gram", "A.T @ A @ B", input{"a.npy", "600x1100", 1}, input{"b.npy", "1100x9", 1}, "c.npy", mapmm.Options{}}
	// It wants both an operand and a product by columns.
	sparseChain = job{"sparse chain", "(A @ B).T @ (A.T @ A)", input{"a.mtx", "70000x70000", 3e-5}, input{"b.npz", "70000x8000", 2e-5}, "c.npz", mapmm.Options{}}
)

// prepared is a job with its inputs in dir/in, and the digest that a local run gives.
type prepared struct {
	job
	dir  string
	want [sha256.Size]byte
}

func (j job) prepare(t *testing.T) prepared {
	p := prepared{job: j, dir: t.TempDir()}
	require.NoError(t, os.Mkdir(filepath.Join(p.dir, "in"), 0o777))
	require.NoError(t, os.Mkdir(filepath.Join(p.dir, "out"), 0o777))
	for seed, in := range []*input{&p.a, &p.b} {
		shape, err := generate.ParseShape(in.shape)
		require.NoError(t, err)
		source, err := generate.Spec{Shape: shape, Density: in.density, Seed: uint64(seed), Type: blocks.Float64}.Source()
		require.NoError(t, err)
		in.name = filepath.Join(p.dir, "in", in.name)
		target, err := all.Target(in.name)
		require.NoError(t, err)
		_, err = mapmm.Convert(t.Context(), mapmm.From(source), target, mapmm.Options{})
		require.NoError(t, err)
	}
	p.output = filepath.Join(p.dir, "out", p.output)
	_, err := p.run(t, nil)
	require.NoError(t, err)
	p.want = p.takeOutput(t)
	return p
}

// broken spoils the last number of the text in A, for which the error matches brokenText.
func (j job) broken(t *testing.T) prepared {
	p := j.prepare(t)
	text, err := os.ReadFile(p.a.name)
	require.NoError(t, err)
	text[len(text)-3] = 'x'
	require.NoError(t, os.WriteFile(p.a.name, text, 0o666))
	return p
}

const brokenText = `Spark failed: .*'é'\.mtx:72003: expected a number, .* \(on .+\)`

// run returns the summary of the last product.
func (p prepared) run(t *testing.T, on mapmm.Executor) (mapmm.Summary, error) {
	operands := map[string]mapmm.Operand{}
	for name, in := range map[string]input{"A": p.a, "B": p.b} {
		operand, err := mapmm.Open(t.Context(), all.Opener{}, in.name)
		require.NoError(t, err)
		defer func() { require.NoError(t, operand.Close()) }()
		operands[name] = operand
	}
	e, err := mapmm.ParseExpression(p.expression)
	require.NoError(t, err)
	target, err := all.Target(p.output)
	require.NoError(t, err)
	p.options.Executor = on
	done, err := mapmm.Eval(t.Context(), e, operands, target, p.options)
	if err != nil {
		return mapmm.Summary{}, err
	}
	return done.Products[len(done.Products)-1].Summary, nil
}

// takeOutput removes the output, and checks that nothing else was left.
func (p prepared) takeOutput(t *testing.T) [sha256.Size]byte {
	data, err := os.ReadFile(p.output)
	require.NoError(t, err)
	require.NoError(t, os.Remove(p.output))
	assert.Empty(t, namesIn(t, filepath.Dir(p.output)))
	assert.Len(t, namesIn(t, filepath.Join(p.dir, "in")), 2)
	return sha256.Sum256(data)
}

// check runs the job, and holds it to the bytes of the local run.
func (p prepared) check(t *testing.T, on *spark.Client) mapmm.Summary {
	t.Helper()
	done, err := p.run(t, on)
	require.NoError(t, err, p.name)
	assert.Equal(t, p.want, p.takeOutput(t), p.name)
	return done
}

func namesIn(t *testing.T, dir string) (names []string) {
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// newClient fills in a stand-in for Spark and a scratch folder, which must be empty in the end.
func newClient(t *testing.T, opts spark.Options, conf ...string) *spark.Client {
	if opts.Master == "" {
		opts.Master, opts.Submit = "local", testenv.SparkStandIn(t)
	}
	if opts.Worker == "" {
		opts.Worker = testenv.Program(t, "cmd/worker")
	}
	if opts.Scratch == "" {
		opts.Scratch = t.TempDir()
		t.Cleanup(func() { assert.Empty(t, namesIn(t, opts.Scratch)) })
	}
	opts.Conf = slices.Concat(opts.Conf, conf)
	client, err := spark.NewClient(opts)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client
}
