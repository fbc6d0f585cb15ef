package wire

import (
	"errors"
	"fmt"
)

// Fault is an error that keeps its meaning when it crosses the network.
type Fault struct {
	Message string
	// Lost says that a process was unreachable or had forgotten the job, so that
	// the work may succeed elsewhere. Any other failure would only happen again.
	Lost bool
	// Culprit names what was lost, if that is not the process that says so.
	Culprit string
}

func (f *Fault) Error() string { return f.Message }

// Lostf returns a Fault that is Lost.
func Lostf(format string, args ...any) *Fault {
	return &Fault{Message: fmt.Sprintf(format, args...), Lost: true}
}

// FaultOf returns the Fault in a non-nil error, or else one that is not Lost.
func FaultOf(err error) Fault {
	fault := Fault{Message: err.Error()}
	if inner, ok := errors.AsType[*Fault](err); ok {
		fault.Lost, fault.Culprit = inner.Lost, inner.Culprit
	}
	return fault
}

// Blame names the culprit of an error that is Lost, unless it has one.
func Blame(err error, culprit string) error {
	if err == nil {
		return nil
	}
	fault := FaultOf(err)
	if fault.Lost && fault.Culprit == "" {
		fault.Culprit = culprit
	}
	return &fault
}
