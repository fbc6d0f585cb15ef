// Package s3server owns a MinIO server on loopback, for tests and benchmarks.
package s3server

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

const region = "us-east-1"

// Server is a running process.
type Server struct {
	// Address is its host and port. User and Password are its credentials.
	Address, User, Password string
	Client                  *minio.Client

	dir     string
	process *os.Process
	exited  chan struct{}
}

// Find returns the program: $MAPMM_TEST_MINIO, or else minio.
func Find() (string, error) {
	program, err := exec.LookPath(cmp.Or(os.Getenv("MAPMM_TEST_MINIO"), "minio"))
	if err != nil {
		return "", errors.New("no S3 server: put minio on PATH, or set MAPMM_TEST_MINIO")
	}
	return program, nil
}

// Start runs the program on a new folder in parent, and waits until it serves.
func Start(program, parent string) (s *Server, err error) {
	// Another process may take the port before the server does.
	for range 3 {
		s = &Server{User: rand.Text()[:20], Password: rand.Text(), exited: make(chan struct{})}
		if err = s.start(program, parent); err == nil {
			return s, nil
		}
		s.Stop()
	}
	return nil, err
}

func (s *Server) start(program, parent string) (err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	s.Address, _ = listener.Addr().String(), listener.Close()
	if s.dir, err = os.MkdirTemp(parent, "mapmm-s3-"); err != nil {
		return err
	}
	if s.Client, err = minio.New(s.Address, &minio.Options{Creds: credentials.NewStaticV4(s.User, s.Password, ""), Region: region}); err != nil {
		return err
	}
	var log bytes.Buffer
	command := exec.Command(program, "server", "--quiet", "--address", s.Address, filepath.Join(s.dir, "data"))
	command.Stdout, command.Stderr = &log, &log
	command.Env = []string{
		"HOME=" + s.dir, "MINIO_ROOT_USER=" + s.User, "MINIO_ROOT_PASSWORD=" + s.Password,
		"MINIO_UPDATE=off", "MINIO_BROWSER=off", "MINIO_CALLHOME_ENABLE=off", "MINIO_CI_CD=on",
	}
	endWithParent(command)
	if err := command.Start(); err != nil {
		return err
	}
	s.process = command.Process
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	go func() {
		_ = command.Wait()
		cancel()
		close(s.exited)
	}()
	for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		if _, err := s.Client.ListBuckets(ctx); err == nil {
			return nil
		}
	}
	s.Stop()
	return fmt.Errorf("%s did not start: %s", program, &log)
}

// SetEnvironment points this process and its children at the server, and at none of the user's settings.
func (s *Server) SetEnvironment() {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") || strings.HasPrefix(name, "MAPMM_S3_") {
			_ = os.Unsetenv(name)
		}
	}
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": "http://" + s.Address, "AWS_REGION": region, "AWS_ACCESS_KEY_ID": s.User, "AWS_SECRET_ACCESS_KEY": s.Password,
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		_ = os.Setenv(name, value)
	}
}

// Stop ends the server and removes its objects.
func (s *Server) Stop() {
	if s.process != nil {
		_ = s.process.Kill()
		<-s.exited
	}
	_ = os.RemoveAll(s.dir)
}
