package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/mapmm/mapmm/internal/parallel"
	"github.com/mapmm/mapmm/internal/testenv/s3server"
)

const (
	bucket = "bench"
	// toFile is what a user would do instead, and toNowhere the link and the server alone.
	toFile, toNowhere = "download to a file", "download and discard"
	// A far link is slow to answer, and slow for each connection, as one to a cloud's store is.
	farDelay, farRate = 25 * time.Millisecond, 80e6
)

// objectStore is a server that lives only while a section runs.
type objectStore struct {
	far     bool
	program string
	absent  error
	server  *s3server.Server
	link    *s3server.Link
}

func s3Sections(scale float64) (sections []section) {
	// In a product with a vector, reading is nearly all of the work.
	reading := workloads[slices.IndexFunc(workloads, func(w workload) bool { return w.Name == "matvec" })].scaled(scale)
	for _, far := range []bool{false, true} {
		o, name, title := &objectStore{far: far}, "s3/near", "Reading from S3 on loopback"
		if far {
			name, title = "s3/far", fmt.Sprintf("Reading from S3 with %v a request and %.0f MB/s a connection", farDelay, farRate/1e6)
		}
		o.program, o.absent = s3server.Find()
		sections = append(sections, section{
			name: name, title: title + " (target: 0.9× or more)", workloads: []workload{reading}, enter: o.enter,
			rivals: []rival{{toFile, []string{toFile}}, {toNowhere, []string{toNowhere}}},
			admit:  func(workload) error { return o.absent }, begin: o.start, end: o.stop,
		})
	}
	return sections
}

func (o *objectStore) start(ctx context.Context, s *suite) (_ []fact, err error) {
	if o.absent != nil {
		return nil, nil //nolint:nilerr // Its row says so.
	}
	if o.server, err = s3server.Start(o.program, s.folder); err != nil {
		return nil, err
	}
	o.server.SetEnvironment()
	if o.far {
		if o.link, err = o.server.NewLink(farDelay, farRate); err != nil {
			return nil, err
		}
	}
	return nil, errors.Join(os.Setenv("AWS_ENDPOINT_URL", "http://"+o.address()), o.server.Client.MakeBucket(ctx, bucket, minio.MakeBucketOptions{}))
}

func (o *objectStore) address() string {
	if o.far {
		return o.link.Addr().String()
	}
	return o.server.Address
}

func (o *objectStore) stop(*suite) {
	if o.link != nil {
		_ = o.link.Close()
	}
	if o.server != nil {
		o.server.Stop()
	}
}

func (o *objectStore) enter(s *suite, in *inputs) ([]contender, error) {
	key, copyPath := filepath.Base(in.A), in.A+".copy"
	driver := contender{
		name: ours,
		prepare: func(*result) error {
			_, err := o.server.Client.FPutObject(context.Background(), bucket, key, in.A, minio.PutObjectOptions{DisableContentSha256: true})
			return err
		},
		round: func(context.Context) (got sample, err error) {
			args := in.arguments()
			args[slices.Index(args, in.A)] = "s3://" + bucket + "/" + key
			if err = remove(in.C); err == nil {
				got, _, err = s.timeProgram(s.driver, args...)
			}
			if err != nil {
				return got, err
			}
			return got, s.checkDriver(in)
		},
	}
	return []contender{driver, o.downloader(toFile, key, copyPath, fileSize(in.A)), o.downloader(toNowhere, key, os.DevNull, fileSize(in.A))}, nil
}

// downloader first searches for its best number of connections.
func (o *objectStore) downloader(name, key, path string, size int64) contender {
	best := 0
	return contender{
		name: name,
		prepare: func(r *result) error {
			r.Tried = map[string]float64{}
			for _, connections := range []int{4, 16, 32} {
				got, err := o.download(context.Background(), key, path, size, connections)
				if err != nil {
					return err
				}
				variant := fmt.Sprint(connections, " connections")
				if r.Tried[variant] = got.Seconds; best == 0 || got.Seconds < r.Tried[r.Variant] {
					best, r.Variant = connections, variant
				}
			}
			return nil
		},
		round: func(ctx context.Context) (sample, error) { return o.download(ctx, key, path, size, best) },
	}
}

// download fetches ranges of 8 MiB with plain HTTP, and does not sync the file.
func (o *objectStore) download(ctx context.Context, key, path string, size int64, connections int) (sample, error) {
	const step = 8 << 20
	signed, err := o.server.Client.PresignedGetObject(ctx, bucket, key, time.Hour, nil)
	if err != nil {
		return sample{}, err
	}
	transport := &http.Transport{MaxIdleConnsPerHost: connections, DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, o.address())
	}}
	defer transport.CloseIdleConnections()
	buffers, began := make([][256 << 10]byte, connections), time.Now()
	file, err := os.Create(path)
	if err != nil {
		return sample{}, err
	}
	err = parallel.For(ctx, connections, int((size+step-1)/step), func(ctx context.Context, thread, i int) error {
		from, to := int64(i)*step, min(int64(i+1)*step, size)
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, signed.String(), nil)
		if err != nil {
			return err
		}
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-%d", from, to-1))
		answer, err := transport.RoundTrip(request)
		if err != nil {
			return err
		}
		defer answer.Body.Close() //nolint:errcheck // It was only read.
		if n, err := io.CopyBuffer(io.NewOffsetWriter(file, from), answer.Body, buffers[thread][:]); err != nil || n != to-from {
			return errors.Join(fmt.Errorf("%d bytes of %d came, with %s", n, to-from, answer.Status), err)
		}
		return nil
	})
	got := sample{Seconds: time.Since(began).Seconds()}
	if err = errors.Join(err, file.Close()); path != os.DevNull {
		err = errors.Join(err, remove(path))
	}
	return got, err
}
