package thin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/mapmm/mapmm/internal/text"
)

// The statuses of a Refusal.
const (
	statusGeneral        = 1
	statusNotReady       = 10
	StatusNoCache        = 1000
	statusTooManyCursors = 1010
	statusNoCursor       = 1011
	StatusLogin          = 2000
)

// Refusal is an error that a server has sent.
type Refusal struct {
	Status  int32
	message string
}

func (r *Refusal) Error() string {
	if r.message == "" {
		return fmt.Sprintf("the server refused with status %d", r.Status)
	}
	return fmt.Sprintf("the server refused with status %d: %q", r.Status, r.message)
}

// StatusOf returns the status of the Refusal in err, or 0.
func StatusOf(err error) int32 {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal.Status
	}
	return 0
}

var javaPrefix = text.Pattern(`^(\d{5}: )?(class [\w.$]+: )*`)

// refusal keeps the start of a message, and nothing of one that repeats the password.
func (c *Conn) refusal(status int32, message string) error {
	const longest = 160
	message = message[len(javaPrefix().FindString(message)):]
	if c.config.Password != "" && strings.Contains(message, c.config.Password) {
		message = ""
	}
	if len(message) > longest {
		message = message[:longest] + "..."
	}
	return &Refusal{status, message}
}

// linkError is a failure of the network.
type linkError struct {
	cause   error
	timeout time.Duration
}

func (e linkError) Unwrap() error { return e.cause }

func (e linkError) Error() string {
	switch failure, ok := errors.AsType[*net.OpError](e.cause); {
	case errors.Is(e.cause, os.ErrDeadlineExceeded), errors.Is(e.cause, context.DeadlineExceeded):
		return fmt.Sprintf("no answer came in %s", e.timeout)
	case errors.Is(e.cause, io.EOF), errors.Is(e.cause, io.ErrUnexpectedEOF):
		return "the connection was closed"
	case ok:
		return failure.Err.Error()
	}
	return e.cause.Error()
}

// IsTransient reports whether what failed may succeed on a new connection.
func IsTransient(err error) bool {
	_, ofLink := errors.AsType[linkError](err)
	return ofLink || slices.Contains([]int32{statusGeneral, statusNotReady, statusTooManyCursors, statusNoCursor}, StatusOf(err))
}

func malformed(format string, args ...any) error {
	return fmt.Errorf("a reply is malformed: "+format, args...)
}
