package spark_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/cluster/internal/wire"
	"github.com/mapmm/mapmm/cluster/spark"
	"github.com/mapmm/mapmm/formats/all"
	"github.com/mapmm/mapmm/internal/testenv"
	"github.com/mapmm/mapmm/mapmm"
)

// recorder returns a setting for the stand-in, and what takes the lines that it has recorded since.
func recorder(t *testing.T) (setting string, take func() string) {
	path := filepath.Join(t.TempDir(), "record")
	return "standin.record=" + path, func() string {
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		require.NoError(t, os.Remove(path))
		return string(data)
	}
}

func TestNoAttemptChangesTheBytes(t *testing.T) {
	testenv.Long(t)
	record, recorded := recorder(t)
	steady := newClient(t, spark.Options{}, record)
	losing := newClient(t, spark.Options{}, "standin.lose=true", "spark.mapmm.memory=128MiB")
	speculating := newClient(t, spark.Options{}, "spark.speculation=true", "spark.task.cpus=2")
	stages := map[string]string{textInput.name: "\nread ", largeSums.name: "\nadd up ", sparseChain.name: "\nsort "}
	for _, j := range []job{plain, multiBlock, textInput, topK, largeSums, gram, sparseChain} {
		t.Run(j.name, func(t *testing.T) {
			p := j.prepare(t)
			done := p.check(t, steady)
			assert.Equal(t, []int64{0, 0}, []int64{done.Retries, done.DriverBytesSent})
			assert.Empty(t, done.Notes)
			assert.Contains(t, "\n"+recorded(), stages[j.name])
			if j.name == multiBlock.name {
				assert.Greater(t, done.Plan.TasksPerTile(), int64(1))
			}
			assert.Positive(t, p.check(t, losing).Retries)
			p.check(t, speculating)
		})
	}
}

func TestTheDriverMovesWhatExecutorsDoNotSee(t *testing.T) {
	testenv.Long(t)
	for _, j := range []job{plain, textInput} {
		p := j.prepare(t)
		done := p.check(t, newClient(t, spark.Options{}, "standin.hide="+filepath.Join(p.dir, "in")))
		assert.Positive(t, done.DriverBytesSent)
		assert.ElementsMatch(t, []string{
			"the driver copied " + p.a.name + " to the scratch: the worker has no such file",
			"the driver copied " + p.b.name + " to the scratch: the worker has no such file",
		}, done.Notes)
	}
	p := plain.prepare(t)
	done := p.check(t, newClient(t, spark.Options{}, "standin.hide="+filepath.Dir(p.output)))
	assert.Equal(t, []string{"the driver wrote " + p.output + " for executors that cannot: no such file or directory"}, done.Notes)
}

func TestScratchAndOperandsInS3(t *testing.T) {
	server := testenv.StartS3(t)
	client := newClient(t, spark.Options{Scratch: server.URL + "/tmp"}, "standin.lose=true")
	for _, j := range []job{plain, multiBlock, textInput, topK, sparseChain} {
		p := j.prepare(t)
		data, err := os.ReadFile(p.a.name)
		require.NoError(t, err)
		key := "in/a" + filepath.Ext(p.a.name)
		server.Put(t, key, data)
		p.a.name = server.URL + "/" + key
		assert.Empty(t, p.check(t, client).Notes)
	}
	assert.Equal(t, []string{"in/a.mtx", "in/a.npy"}, server.Keys(t))

	_, err := plain.prepare(t).run(t, newClient(t, spark.Options{Scratch: server.URL + "-absent/tmp"}))
	assert.ErrorContains(t, err, "bucket")
}

func TestAZarrResultHasTheSameCells(t *testing.T) {
	testenv.Long(t)
	p := job{"zarr", "A @ B", input{"a.npy", "4000x8", 1}, input{"b.npy", "8x1100", 1}, "c.npy", mapmm.Options{}}.prepare(t)
	array := p
	array.output = filepath.Join(t.TempDir(), "c.zarr")
	client := newClient(t, spark.Options{}, "standin.lose=true")
	done, err := array.run(t, client)
	require.NoError(t, err)
	assert.Empty(t, done.Notes)
	assert.Equal(t, []string{"c.zarr"}, namesIn(t, filepath.Dir(array.output)))

	written, err := mapmm.Open(t.Context(), all.Opener{}, array.output)
	require.NoError(t, err)
	target, err := all.Target(p.output)
	require.NoError(t, err)
	_, err = mapmm.Convert(t.Context(), written, target, mapmm.Options{})
	require.NoError(t, errors.Join(err, written.Close()))
	assert.Equal(t, p.want, p.takeOutput(t))
}

func TestAFailureIsOneLineAndLeavesNothing(t *testing.T) {
	testenv.Long(t)
	hidden := t.TempDir()
	temp, err := os.MkdirTemp("", "") //nolint:usetesting // A socket's path must be short.
	require.NoError(t, err)
	defer os.RemoveAll(temp) //nolint:errcheck // It is checked to be empty.
	junk := filepath.Join(t.TempDir(), "junk")
	require.NoError(t, os.WriteFile(junk, []byte{0, 1, 2}, 0o666))
	p, broken := topK.prepare(t), textInput.broken(t)
	const secret = "spark.executorEnv.AWS_SECRET_ACCESS_KEY"

	for pattern, c := range map[string]struct {
		prepared
		spark.Options
	}{
		brokenText: {broken, spark.Options{}},
		`Spark failed: the worker program cannot start on .+: Exec format error.*`: {p, spark.Options{Worker: junk}},
		`Spark failed: cannot write in .*executors must share the scratch.*`:       {p, spark.Options{Scratch: hidden, Conf: []string{"standin.hide=" + hidden}}},
		`cannot write in the scratch folder .*absent: no such file or directory`:   {p, spark.Options{Scratch: filepath.Join(hidden, "absent")}},
		`Spark failed: \(redacted\) is wrong`:                                      {p, spark.Options{Conf: []string{secret + "=open-sesame", "standin.refuse=" + secret}}},
		`spark-submit ended early: .*SparkException: Master must be local`:         {p, spark.Options{Master: "nonsense", Submit: testenv.SparkStandIn(t)}},
		`spark-submit ended early: Invalid maximum heap size: -Xmxlots`:            {p, spark.Options{Conf: []string{"spark.driver.memory=lots"}}},
		`spark.mapmm.memory is "1MiB", .*`:                                         {p, spark.Options{Conf: []string{"spark.mapmm.memory=1MiB"}}},
	} {
		client := newClient(t, c.Options)
		t.Setenv("TMPDIR", temp)
		_, err := c.run(t, client)
		require.Error(t, err, pattern)
		assert.Regexp(t, `\A`+pattern+`\z`, err.Error())
		client.Close()
		for _, dir := range []string{temp, hidden, filepath.Dir(c.output)} {
			assert.Empty(t, namesIn(t, dir), pattern)
		}
	}
}

func TestSettingsArriveAsTheyAreAndSecretsStayOffTheCommandLine(t *testing.T) {
	testenv.Long(t)
	record, recorded := recorder(t)
	plain.prepare(t).check(t, newClient(t, spark.Options{}, record, "spark.x=a, $b `c` d=e", "spark.authenticate.secret=open-sesame",
		"spark.executor.extraJavaOptions=-Dkey.password=open-sesame"))
	commandLine, _, _ := strings.Cut(recorded(), "\n")
	assert.Equal(t, "--master local --deploy-mode client --conf spark.app.name=mapmm --conf "+record+" --conf spark.x=a, $b `c` d=e", commandLine)
}

func TestAWorkerRefusesWhatIsNoBatch(t *testing.T) {
	var out bytes.Buffer
	require.ErrorContains(t, spark.Work(t.Context(), "mapmm/0", strings.NewReader(""), &out), "run the same version")
	for _, in := range []string{"", "?\n?\n", "wA==\nwA==\n"} {
		require.ErrorContains(t, spark.Work(t.Context(), wire.Protocol, strings.NewReader(in), &out), "malformed")
	}
	assert.Empty(t, out.String())
}
