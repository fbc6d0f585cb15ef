package wire

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

// Endpoint is the path of a call, with the types of its request and its reply.
type Endpoint[Request, Reply any] string

// None is a message that says nothing.
type None struct{}

// Handle serves an endpoint that sends no data.
func (e Endpoint[Request, Reply]) Handle(s *Server, handler func(context.Context, Request) (Reply, error)) {
	e.HandleStream(s, func(ctx context.Context, request Request, _ io.Writer) (Reply, error) { return handler(ctx, request) })
}

// HandleStream serves an endpoint. The handler's context ends if the caller goes.
func (e Endpoint[Request, Reply]) HandleStream(s *Server, handler func(ctx context.Context, request Request, data io.Writer) (Reply, error)) {
	s.mux.HandleFunc("POST "+string(e), func(response http.ResponseWriter, r *http.Request) {
		request, ok := readRequest[Request](response, r)
		if !ok {
			return
		}
		frames := newFrameWriter(response)
		defer frames.stop()
		reply, err := handler(r.Context(), request, frames)
		kind, payload := replyFrame, []byte(nil)
		if err == nil {
			payload, err = Encode(reply)
		}
		if err != nil {
			kind = faultFrame
			payload, _ = Encode(FaultOf(err)) // It holds only strings.
		}
		frames.stop()
		_ = frames.frame(kind, payload) // The caller notices if this fails.
	})
}

func readRequest[Request any](response http.ResponseWriter, r *http.Request) (request Request, ok bool) {
	if r.ContentLength < 0 || r.ContentLength > MaxMessage {
		http.Error(response, fmt.Sprintf("a message must state its length, and the limit is %d MiB", MaxMessage>>20), http.StatusRequestEntityTooLarge)
		return request, false
	}
	control := http.NewResponseController(response)
	_ = control.SetReadDeadline(time.Now().Add(5 * Silence))
	body, err := io.ReadAll(r.Body)
	_ = control.SetReadDeadline(time.Time{})
	if err == nil {
		request, err = Decode[Request](body)
	}
	if err != nil {
		http.Error(response, err.Error(), http.StatusBadRequest)
	}
	return request, err == nil
}

// Call calls an endpoint that sends no data.
func (e Endpoint[Request, Reply]) Call(ctx context.Context, peer Peer, request Request) (Reply, error) {
	return e.Stream(ctx, peer, request, func(io.Reader) error { return nil })
}

// Stream calls an endpoint, and has consume read all of its data. An error that
// comes of the network, or of the end of ctx, is a Fault that is Lost.
func (e Endpoint[Request, Reply]) Stream(ctx context.Context, peer Peer, request Request, consume func(data io.Reader) error) (reply Reply, err error) {
	body, err := Encode(request)
	if err != nil {
		return reply, err
	}
	watch := newWatchdog(ctx)
	defer watch.stop()
	lost := func(err error) error { return peer.explain(watch.ctx, err) }
	r, err := newRequest(watch.ctx, peer, string(e), watch.reading(bytes.NewReader(body), Silence))
	if err != nil {
		return reply, err
	}
	r.ContentLength = int64(len(body))
	r.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	// All calls may be repeated, which lets net/http replace a connection that died while idle.
	r.Header["Idempotency-Key"] = nil
	response, err := peer.Client.transport.RoundTrip(r)
	if err != nil {
		return reply, lost(err)
	}
	defer response.Body.Close() //nolint:errcheck // Reads report all that can go wrong.
	if response.StatusCode != http.StatusOK {
		return reply, peer.refusal(response)
	}
	frames := &frameReader{body: watch.reading(response.Body, forever), lost: lost}
	if err := consume(frames); err != nil {
		return reply, err
	}
	if n, err := frames.Read(make([]byte, 1)); n > 0 {
		return reply, fmt.Errorf("%s sent more than was asked for", peer.Address)
	} else if err != io.EOF { //nolint:errorlint // A wrapped one is a broken connection.
		return reply, err
	}
	return Decode[Reply](frames.reply)
}

func newRequest(ctx context.Context, peer Peer, path string, body io.Reader) (*http.Request, error) {
	// The connections are encrypted beneath HTTP, so that a tunnel can serve as one.
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+peer.Address+path, body)
	if err != nil {
		return nil, fmt.Errorf("%q is not an address, such as node1:7946", peer.Address)
	}
	r.Header.Set(protocolHeader, Protocol)
	return r, nil
}

func (p Peer) refusal(response *http.Response) error {
	why, _ := io.ReadAll(io.LimitReader(response.Body, 1<<10))
	return fmt.Errorf("%s refused a request: %s", p.Address, strings.TrimSpace(string(why)))
}

var errSilent = errors.New("it does not answer")

const forever = 1 << 62

// watchdog ends a call whose peer has been silent for too long.
type watchdog struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	timer  *time.Timer
}

func newWatchdog(ctx context.Context) *watchdog {
	w := &watchdog{}
	w.ctx, w.cancel = context.WithCancelCause(ctx)
	w.timer = time.AfterFunc(Silence, func() { w.cancel(errSilent) })
	return w
}

func (w *watchdog) stop() {
	w.timer.Stop()
	w.cancel(nil)
}

// reading returns r, with Silence allowed for each read and between for what follows it.
func (w *watchdog) reading(r io.Reader, between time.Duration) io.Reader {
	return readerFunc(func(p []byte) (int, error) {
		w.timer.Reset(Silence)
		defer w.timer.Reset(between)
		return r.Read(p)
	})
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }
