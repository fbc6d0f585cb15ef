package s3

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"syscall"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

const (
	// tries is how often a request is made, and firstTries how often if nothing has ever answered.
	tries, firstTries  = 10, 2
	firstWait, maxWait = 25 * time.Millisecond, 2 * time.Second
)

var errChanged = errors.New("it changed while it was being read; run again when nothing writes to it")

// final is a failure on this side, which no retry mends.
type final struct{ error }

// retry makes a request until it succeeds or is sure not to, and words its failure.
func (l location) retry(ctx context.Context, request func() error) error {
	for try := 1; ; try++ {
		if _, err := l.credentials.GetWithContext(&credentials.CredContext{Context: ctx}); err != nil && ctx.Err() == nil {
			return fmt.Errorf("%s gave no credentials: %w", l.origin, rootCause(err))
		}
		err := request()
		if own, ok := errors.AsType[final](err); ok {
			return own.error
		}
		reply, _ := errors.AsType[minio.ErrorResponse](err)
		if err == nil || reply.StatusCode != 0 {
			l.answered.Store(true)
		}
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case try >= l.triesAfter(err, reply):
			return l.explain(err, reply)
		}
		wait := min(firstWait<<try, maxWait)
		select {
		case <-ctx.Done():
		case <-time.After(wait/2 + rand.N(wait/2)):
		}
	}
}

func (l location) triesAfter(err error, reply minio.ErrorResponse) int {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	failed, _ := errors.AsType[*net.OpError](err)
	switch status := reply.StatusCode; {
	case untrusted, errors.Is(err, http.ErrSchemeMismatch), status == http.StatusNotImplemented:
		return 1
	case status == 0 && !l.answered.Load() && (failed != nil && failed.Op == "dial" || isTimeout(err)):
		return firstTries
	case status == 0, status >= http.StatusInternalServerError, status == http.StatusTooManyRequests,
		reply.Code == "RequestTimeout", reply.Code == "InternalError", reply.Code == "SlowDown":
		return tries
	}
	return 1
}

func isTimeout(err error) bool {
	failure, ok := errors.AsType[net.Error](err)
	return ok && failure.Timeout()
}

// refusal is a sentence of its own that errors.Is takes for a kind.
type refusal struct {
	text string
	kind error
}

func (r refusal) Error() string { return r.text }
func (r refusal) Unwrap() error { return r.kind }

// badRequest is all that HEAD says of a token that has expired.
type badRequest struct{ error }

var errAbsent = refusal{"there is no such object", fs.ErrNotExist}

// explain leaves out the server's own message, which may quote a key or a token.
func (l location) explain(err error, reply minio.ErrorResponse) error {
	switch code, status := reply.Code, reply.StatusCode; {
	case status == 0 && l.answered.Load():
		return fmt.Errorf("the connection to %s keeps failing: %w", l.endpoint, rootCause(err))
	case status == 0:
		return fmt.Errorf("cannot reach %s: %w; check AWS_ENDPOINT_URL", l.endpoint, rootCause(err))
	case code == minio.NoSuchBucket:
		return fmt.Errorf("%s has no bucket %s", l.endpoint, l.bucket)
	case code == minio.NoSuchKey:
		return errAbsent
	case status == http.StatusPreconditionFailed:
		return errChanged
	case reply.Region != "" && reply.Region != l.region && (status == http.StatusMovedPermanently || status == http.StatusBadRequest):
		return fmt.Errorf("the bucket is in another region; set AWS_REGION=%.32s", reply.Region)
	case code == "InvalidAccessKeyId", code == "SignatureDoesNotMatch", code == "ExpiredToken", code == "InvalidToken", code == "InvalidTokenId":
		return fmt.Errorf("%s rejects the credentials (%s); check %s", l.endpoint, code, l.origin)
	case code == minio.AccessDenied && l.origin == "":
		return refusal{"access is denied, and there are no credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, AWS_PROFILE, or " + roleVariable + "=true", fs.ErrPermission}
	case code == minio.AccessDenied:
		return refusal{"access is denied to the credentials from " + l.origin, fs.ErrPermission}
	}
	err = fmt.Errorf("%s answers with status %d (%.64q)", l.endpoint, reply.StatusCode, reply.Code)
	if reply.StatusCode == http.StatusBadRequest {
		return badRequest{err}
	}
	return err
}

// rootCause drops the request's URL and the addresses from a network's error.
func rootCause(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	if isTimeout(err) {
		return errors.New("it does not answer")
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		return request.Err
	}
	return err
}
