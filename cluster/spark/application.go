package spark

import (
	"bytes"
	"cmp"
	"context"
	_ "embed" // For the launcher.
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/mapmm/mapmm/internal/storage"
)

//go:embed launcher.py
var launcher []byte

// request asks the launcher to run a stage or, without batches, to describe the cluster.
type request struct {
	Title    string            `json:"title"`
	Argument string            `json:"argument"`
	Stage    []byte            `json:"stage"`
	Batches  [][]byte          `json:"batches"`
	Secrets  map[string]string `json:"secrets"`
}

// event is the reply to a batch or, with Cluster or Failure, the end of a request.
type event struct {
	Batch, Attempt int
	// Reply is what the worker printed.
	Reply   string
	Cluster *resources
	Failure string
}

// resources are what the application has now. Threads and Memory are for each task.
type resources struct {
	Cores, Threads int
	Memory         string
	Speculates     bool
}

// application is a run of spark-submit, with the launcher at the other end of conn.
type application struct {
	dir     string
	conn    net.Conn
	events  *json.Decoder
	secrets map[string]string

	terminate context.CancelFunc
	// exited is closed once the process has ended. Only then may status and log be read.
	exited chan struct{}
	status error
	log    tail
}

// secretKey is the default of spark.redaction.regex: the settings that Spark itself does not show.
const secretKey = `(?i)secret|password|token|access[.]?key`

// isSecret also sees one among a JVM's options, but for those of the driver's JVM, which only the command line reaches.
func isSecret(key, value string) bool {
	return regexp.MustCompile(secretKey).MatchString(key) ||
		!strings.HasPrefix(key, "spark.driver.") && regexp.MustCompile(`(`+secretKey+`)[\w.]*=`).MatchString(value)
}

// launch returns once the launcher has called.
func launch(ctx context.Context, opts Options) (_ *application, err error) {
	if err := reachMaster(ctx, opts.Master); err != nil {
		return nil, err
	}
	app := &application{secrets: map[string]string{}}
	if app.dir, err = os.MkdirTemp("", "mapmm-spark-"); err != nil {
		return nil, storage.Describe("write in", os.TempDir(), err)
	}
	if err = app.start(ctx, opts); err != nil {
		app.stop()
		return nil, err
	}
	return app, nil
}

func (app *application) start(ctx context.Context, opts Options) error {
	script, socket := filepath.Join(app.dir, "mapmm.py"), filepath.Join(app.dir, "socket")
	if err := cmp.Or(os.WriteFile(script, launcher, 0o600), copyProgram(opts.Worker, filepath.Join(app.dir, "mapmm-worker"))); err != nil {
		return storage.Describe("put the launcher and "+opts.Worker+" in", os.TempDir(), err)
	}
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return fmt.Errorf("%w; set TMPDIR to a local folder with a short path", err)
	}
	defer listener.Close() //nolint:errcheck // It has served its one caller.

	// The launcher must run here, so that it reaches the socket.
	args := []string{"--master", opts.Master, "--deploy-mode", "client", "--conf", "spark.app.name=mapmm"}
	for _, setting := range opts.Conf {
		// Other users can see a command line.
		if key, value, _ := strings.Cut(setting, "="); isSecret(key, value) {
			app.secrets[key] = value
		} else {
			args = append(args, "--conf", setting)
		}
	}
	if err := app.submit(opts, append(args, script, socket), listener); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	if app.conn, err = listener.Accept(); err != nil {
		return app.whyEnded(ctx)
	}
	app.events = json.NewDecoder(app.conn)
	return nil
}

// submit starts the process, whose end closes the listener.
func (app *application) submit(opts Options, args []string, listener net.Listener) error {
	life, terminate := context.WithCancel(context.Background())
	cmd := exec.CommandContext(life, opts.Submit, args...)
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, 5*time.Second
	if cmd.Stdout = &app.log; opts.Log != nil {
		cmd.Stdout = io.MultiWriter(&app.log, opts.Log)
	}
	cmd.Stderr = cmd.Stdout
	if err := cmd.Start(); err != nil {
		terminate()
		return storage.Describe("start", opts.Submit, err)
	}
	app.terminate, app.exited = terminate, make(chan struct{})
	go func() {
		app.status = cmd.Wait()
		close(app.exited)
		_ = listener.Close()
	}()
	return nil
}

func copyProgram(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close() //nolint:errcheck // It was only read.
	copied, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o755)
	if err == nil {
		_, err = io.Copy(copied, source)
		err = cmp.Or(err, copied.Close())
	}
	return err
}

// call gives take each reply as it comes. After an error, only stop may follow.
func (app *application) call(ctx context.Context, r request, take func(event) error) (resources, error) {
	defer context.AfterFunc(ctx, func() { _ = app.conn.Close() })()
	r.Secrets = app.secrets
	for err := json.NewEncoder(app.conn).Encode(r); err == nil; {
		var e event
		switch err = app.events.Decode(&e); {
		case err != nil:
		case e.Failure != "":
			return resources{}, cmp.Or(context.Cause(ctx), errors.New("Spark failed: "+app.redact(e.Failure)))
		case e.Cluster != nil:
			return *e.Cluster, context.Cause(ctx)
		default:
			if err := take(e); err != nil {
				return resources{}, err
			}
		}
	}
	return resources{}, app.whyEnded(ctx)
}

// whyEnded follows the loss of the launcher.
func (app *application) whyEnded(ctx context.Context) error {
	if app.stop(); ctx.Err() != nil {
		return context.Cause(ctx)
	}
	why := app.log.complaint()
	if why == "" && app.status != nil {
		why = app.status.Error()
	}
	return errors.New("spark-submit ended early: " + cmp.Or(app.redact(why), "it gave no reason"))
}

func (app *application) redact(text string) string {
	for _, secret := range app.secrets {
		// A shorter value is a switch or a number, and would match by chance.
		if len(secret) > len("false") {
			text = strings.ReplaceAll(text, secret, "(redacted)")
		}
	}
	return text
}

// stop returns once the process has ended. It may be called again.
func (app *application) stop() {
	if app.exited != nil {
		grace := time.Duration(0)
		if app.conn != nil {
			// That has the launcher end the application in good order.
			_, grace = app.conn.Close(), 30*time.Second
		}
		timer := time.AfterFunc(grace, app.terminate)
		<-app.exited
		timer.Stop()
		app.terminate()
	}
	_ = os.RemoveAll(app.dir)
}

// tail keeps the end of what is written to it.
type tail struct{ text []byte }

func (t *tail) Write(p []byte) (int, error) {
	const kept = 64 << 10
	if t.text = append(t.text, p...); len(t.text) > 2*kept {
		t.text = bytes.Clone(t.text[len(t.text)-kept:])
	}
	return len(p), nil
}

// complaint returns the last line that names an error, or else the last that is not routine.
func (t *tail) complaint() string {
	// A JVM says this after the reason.
	text, _, _ := bytes.Cut(t.text, []byte("Error: Could not create the Java Virtual Machine"))
	for _, pattern := range []string{`(?m)^\S.*(Exception|Error|ERROR)\b.*$`, `(?m)^[^\s\d].*$`} {
		if lines := regexp.MustCompile(pattern).FindAll(text, -1); lines != nil {
			return strings.TrimSpace(string(lines[len(lines)-1]))
		}
	}
	return ""
}
