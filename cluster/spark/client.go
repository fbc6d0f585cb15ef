package spark

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/mapmm/mapmm/cluster/internal/files"
	"github.com/mapmm/mapmm/internal/storage"
)

// Options say which Spark to use.
type Options struct {
	// Master is what spark-submit takes, such as spark://host:7077, yarn or local[4].
	Master string
	// Scratch is a folder that executors have under the same path, or a prefix in S3.
	Scratch string
	// Conf has Spark's settings, each as KEY=VALUE.
	Conf []string
	// Worker is the worker program, built for the executors. The default lies beside this program.
	Worker string
	// Submit is spark-submit. The default is the one in $SPARK_HOME, or else on $PATH.
	Submit string
	// SharedDirs are folders whose files are the same on all executors, though nothing proves it.
	SharedDirs []string
	// Log, unless it is nil, gets all that Spark prints.
	Log io.Writer
	// Waiting, unless it is nil, is called if Spark takes long to grant the first executor.
	Waiting func()
}

// Client is a mapmm.Executor. Its first job starts a Spark application, which later
// ones use too, unless a job fails. It is safe for concurrent use, and runs one stage at a time.
type Client struct {
	opts Options
	// turn is held for each use of the fields below.
	turn chan struct{}
	app  *application
	// unswept has the scratch of ended jobs that a straggler may yet write to.
	unswept []*scratch
}

// ParseConf checks a setting. Its error does not show it, as that may be a secret.
func ParseConf(text string) (string, error) {
	if key, _, found := strings.Cut(text, "="); !found || key == "" {
		return "", errors.New("a setting is not KEY=VALUE, such as spark.cores.max=64")
	}
	return text, nil
}

// NewClient checks the options, and starts nothing. The client must be closed.
func NewClient(opts Options) (_ *Client, err error) {
	if opts.Master == "" || opts.Scratch == "" {
		return nil, errors.New("a job on Spark needs a master and a shared scratch")
	}
	for _, setting := range opts.Conf {
		if _, err := ParseConf(setting); err != nil {
			return nil, err
		}
	}
	if opts.Submit, err = findSubmit(opts.Submit); err != nil {
		return nil, err
	}
	if opts.Worker, err = findWorker(opts.Worker); err != nil {
		return nil, err
	}
	if opts.SharedDirs, err = files.ResolveShared(opts.SharedDirs); err != nil {
		return nil, err
	}
	return &Client{opts: opts, turn: make(chan struct{}, 1)}, nil
}

func findSubmit(given string) (string, error) {
	if home := os.Getenv("SPARK_HOME"); given == "" && home != "" {
		given = filepath.Join(home, "bin", "spark-submit")
	}
	path, err := exec.LookPath(cmp.Or(given, "spark-submit"))
	if err != nil {
		return "", fmt.Errorf("cannot find %s; put Spark's bin folder on PATH, or set SPARK_HOME to the folder above that", cmp.Or(given, "spark-submit"))
	}
	return path, nil
}

func findWorker(path string) (string, error) {
	if path == "" {
		self, err := os.Executable()
		if err != nil {
			return "", err
		}
		path = filepath.Join(filepath.Dir(self), "worker")
	}
	program, err := storage.Open(path)
	if err != nil {
		return "", fmt.Errorf("%w; Spark needs the worker program, so install it there or give --spark-worker", err)
	}
	return path, program.Close()
}

// reachMaster fails within seconds where Spark would try for a minute. Only a standalone master's address is known here.
func reachMaster(ctx context.Context, master string) (err error) {
	addresses, standalone := strings.CutPrefix(master, "spark://")
	if !standalone {
		return nil
	}
	dialer := net.Dialer{Timeout: 4 * time.Second}
	for address := range strings.SplitSeq(addresses, ",") {
		var conn net.Conn
		if conn, err = dialer.DialContext(ctx, "tcp", strings.TrimSuffix(address, "/")); err == nil {
			return conn.Close()
		}
	}
	if dial, ok := errors.AsType[*net.OpError](err); ok {
		err = dial.Err
	}
	return fmt.Errorf("cannot reach the Spark master at %s: %w", master, err)
}

// call makes a request of the application, which it starts if need be. A failure
// ends that, and with it all attempts that are still running.
func (c *Client) call(ctx context.Context, r request, take func(event) error) (_ resources, err error) {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return resources{}, context.Cause(ctx)
	}
	if c.app == nil {
		if c.opts.Waiting != nil {
			defer time.AfterFunc(30*time.Second, c.opts.Waiting).Stop()
		}
		if c.app, err = launch(ctx, c.opts); err != nil {
			return resources{}, err
		}
	}
	found, err := c.app.call(ctx, r, take)
	if err != nil {
		c.stop()
	}
	return found, err
}

// sweepLater has a job's scratch removed again once the application has ended.
func (c *Client) sweepLater(s *scratch) {
	c.turn <- struct{}{}
	defer func() { <-c.turn }()
	c.unswept = append(c.unswept, s)
}

func (c *Client) stop() {
	if c.app != nil {
		c.app.stop()
	}
	for _, s := range c.unswept {
		s.remove()
	}
	c.app, c.unswept = nil, nil
}

// Close ends the application. A later job would start another.
func (c *Client) Close() {
	c.turn <- struct{}{}
	defer func() { <-c.turn }()
	c.stop()
}
