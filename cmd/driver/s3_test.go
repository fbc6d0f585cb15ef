package main

import (
	"encoding/json"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/internal/testenv"
	"github.com/mapmm/mapmm/internal/testenv/s3server"
)

// with sets variables for the process.
func (p *process) with(variables ...string) *process {
	p.Env = append(p.Env, variables...)
	return p
}

func endpoint(proxy *s3server.Proxy) string { return "AWS_ENDPOINT_URL=" + proxy.URL }

func upload(t *testing.T, bucket *testenv.S3, dir string) {
	for name, content := range filesIn(t, dir) {
		bucket.Put(t, name, []byte(content))
	}
}

func objectsIn(t *testing.T, bucket *testenv.S3) map[string]string {
	objects := map[string]string{}
	for _, key := range bucket.Keys(t) {
		objects[key] = string(bucket.Get(t, key))
	}
	return objects
}

func TestEveryFormatGoesToS3AndBack(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"x.npy", "x.npz", "x.mtx.gz", "x.ijv", "a b+é.tsv", "x.parquet", "x?format=systemds", "d/x.ijv/", "x.zarr"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			bucket, dir := testenv.StartS3(t), t.TempDir()
			flaky := endpoint(bucket.Proxy(t, s3server.Flaky()))
			require.NoError(t, os.Mkdir(filepath.Join(dir, "d"), 0o700))
			newDriver(t, dir, "generate", "300x200", "--density", "0.5", "-o", name).succeeds()
			newDriver(t, dir, "generate", "300x200", "--density", "0.5", "-o", bucket.URL+"/"+name, "--scratch", ".").with(flaky).succeeds()
			assert.Equal(t, filesIn(t, dir), objectsIn(t, bucket))

			back := t.TempDir()
			newDriver(t, back, "convert", bucket.URL+"/"+name, "-o", "cells.ijv").with(flaky).succeeds()
			assert.Equal(t, cellsOf(t, dir+"/"+name), filesIn(t, back))
		})
	}
}

func TestPrefixesAndPatternsAreReadAsFoldersAre(t *testing.T) {
	t.Parallel()
	bucket, dir := testenv.StartS3(t), t.TempDir()
	require.NoError(t, os.CopyFS(dir, fstest.MapFS{
		"t/y=1/part-0.csv": {Data: []byte("a,b\n1,2\n")}, "t/y=1/part-1.csv": {Data: []byte("a,b\n3,4\n")},
		"t/y=10/part-3.csv": {Data: []byte("a,b\n7,8\n")}, "t/y=2/part-0.csv": {Data: []byte("a,b\n5,6\n")}, "t/_SUCCESS": {},
		"cells/part-0": {Data: []byte("1 1 5\n")}, "cells/part-1": {}, "cells.mtd": {Data: []byte(`{"rows": 2, "cols": 2, "format": "text"}`)},
		"x.svm": {Data: []byte("1 0:3 1:4\n")}, "running/_temporary/0": {}, "running/part-0.csv": {Data: []byte("1\n")},
	}))
	upload(t, bucket, dir)
	for name, want := range map[string][][]figure{
		"t/y=1": {{1, 2}, {3, 4}}, "t/y=1/?columns=b": {{2}, {4}}, "t/y=*/*.csv": {{1, 2}, {3, 4}, {5, 6}, {7, 8}},
		"cells": {{5, 0}, {0, 0}}, "*.svm": {{3, 4}},
	} {
		assert.Equal(t, want, decoded[printed](t, dir, "convert", bucket.URL+"/"+name).Values, name)
	}
	newDriver(t, dir, "inspect", bucket.URL+"/running").fails(1, `s3://\w+/running has a _temporary folder.*`)
}

func TestS3FailuresAreOneLineAndLeaveNothing(t *testing.T) {
	t.Parallel()
	bucket := testenv.StartS3(t)
	bucket.Put(t, "x.ijv", []byte("1 1 1\n"))
	bucket.Put(t, "x.ijv.mtd", []byte("{}"))
	bucket.Put(t, "full.csv/other", nil)
	before := objectsIn(t, bucket)
	// This one takes connections, and never answers.
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() {
		_ = silent.Close()
		assert.Equal(t, before, objectsIn(t, bucket))
	})
	onMetadata := func(fault s3server.Fault) string {
		return endpoint(bucket.Proxy(t, func(r *http.Request) s3server.Fault {
			if strings.HasSuffix(r.URL.Path, ".mtd") {
				return fault
			}
			return s3server.None
		}))
	}
	for name, c := range map[string]struct{ args, variable, want string }{
		"silent":        {"inspect @/x.ijv", "AWS_ENDPOINT_URL=http://" + silent.Addr().String(), `cannot read @/x.ijv: cannot reach http://\S+: it does not answer; check AWS_ENDPOINT_URL`},
		"password":      {"inspect @/x.ijv?rows=1", "AWS_SECRET_ACCESS_KEY=wrong", `cannot read @/x.ijv: \S+ rejects the credentials \(SignatureDoesNotMatch\); check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY`},
		"user":          {"generate 2x2 -o @/y.npy", "AWS_ACCESS_KEY_ID=wrong", `cannot write @/y.npy: \S+ rejects the credentials \(InvalidAccessKeyId\); .*`},
		"bucket":        {"inspect @x/*.csv", "", `cannot read @x/\*.csv: \S+ has no bucket \w+`},
		"output bucket": {"generate 2x2 -o @x/y.npy", "", `cannot write @x/y.npy: \S+ has no bucket \w+`},
		"bad bucket":    {"inspect s3://a*", "", `cannot read s3://a\*: expected s3://BUCKET/KEY.*`},
		"object":        {"inspect @/y.npy", "", `cannot read @/y.npy: there is no such object`},
		"metadata":      {"inspect @/x.ijv", onMetadata(s3server.Busy), `cannot read @/x.ijv: \S+ answers with status 503.*`},
		"its rights":    {"inspect @/x.ijv", onMetadata(s3server.Denied), `cannot read @/x.ijv: @/x.ijv.mtd exists, but access is denied.*`},
		"prefix":        {"generate 2x2 -o @/full.csv/", "", `cannot write @/full.csv/: there are objects under that prefix.*`},
		"over a prefix": {"generate 2x2 -o @/full.csv", "", `cannot write @/full.csv: it is a prefix that holds objects.*`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			newDriver(t, dir, strings.Fields(strings.ReplaceAll(c.args, "@", bucket.URL))...).with(c.variable, "TMPDIR="+dir).fails(1, strings.ReplaceAll(c.want, "@", bucket.URL))
			assert.Empty(t, filesIn(t, dir))
		})
	}
}

func TestWorkersReadS3Themselves(t *testing.T) {
	t.Parallel()
	bucket, c := testenv.StartS3(t), testenv.NewCluster(t, 0)
	ofWorkers, ofDriver := bucket.Proxy(t, s3server.Flaky()), bucket.Proxy(t, s3server.Sound)
	c.Prefix = []string{"env", endpoint(ofWorkers)}
	c.Add().Await(t, c.Add().Name, 1)
	var args []string
	for _, name := range []string{"10000x100 A.npy", "1000x100 A.csv/", "30000x100 --density 0.2 A.npz"} {
		dir := t.TempDir()
		j := sample{name, "100x3 B.npy", "", "C.npy"}.job(t, dir)
		upload(t, bucket, dir)
		args = slices.Clone(j.args)
		for i, arg := range args {
			if filepath.Ext(arg) != "" || strings.HasSuffix(arg, "/") {
				args[i] = bucket.URL + "/" + arg
			}
		}
		ofDriver.Bytes.Store(0)
		ofWorkers.Bytes.Store(0)
		p := newDriver(t, dir, slices.Concat(args, c.Flags(), []string{"--json"})...).with(endpoint(ofDriver))
		p.succeeds()
		var report productJSON
		require.NoError(t, json.Unmarshal([]byte(p.stdout.String()), &report))
		assert.Equal(t, j.want, digest(string(bucket.Get(t, "C.npy"))), name)
		assert.NotRegexp(t, "streamed", report.Notes)
		assert.Less(t, report.DriverBytesSent, int64(120_000), "only messages leave the driver")
		// It counts a table's rows itself.
		if !strings.Contains(name, "csv") {
			assert.Less(t, ofDriver.Bytes.Load(), ofWorkers.Bytes.Load()/2)
		}
	}

	denied := testenv.NewCluster(t, 0)
	denied.Prefix = []string{"env", "AWS_SECRET_ACCESS_KEY=wrong"}
	worker, want := denied.Add(), bucket.Get(t, "C.npy")
	report := decoded[productJSON](t, c.Dir, slices.Concat(args, denied.Flags())...)
	assert.Regexp(t, `the driver streamed s3://\S+ for 1 of 1 workers: \S+ rejects the credentials`, report.Notes)
	assert.Equal(t, want, bucket.Get(t, "C.npy"))
	assert.NotRegexp(t, bucket.User+"|"+bucket.Password, worker.Log()+c.Workers[0].Log())
}
