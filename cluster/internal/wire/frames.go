package wire

import (
	"encoding/binary"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"
)

// The kinds of frames.
const (
	dataFrame byte = iota
	replyFrame
	faultFrame
)

const (
	frameHead = 5
	// longestWrite keeps each write short enough for its deadline on a slow link.
	longestWrite = 256 << 10
)

// frameWriter is the body of a response. Its Write makes data frames.
type frameWriter struct {
	mu       sync.Mutex
	response http.ResponseWriter
	control  *http.ResponseController
	pulse    *time.Timer
	ended    bool
}

func newFrameWriter(response http.ResponseWriter) *frameWriter {
	w := &frameWriter{response: response, control: http.NewResponseController(response)}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.pulse = time.AfterFunc(pulse, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if !w.ended && w.frame(dataFrame, nil) == nil && w.control.Flush() == nil {
			w.pulse.Reset(pulse)
		}
	})
	return w
}

func (w *frameWriter) frame(kind byte, payload []byte) error {
	// A reader that has stopped must not hold what the handler holds.
	err := w.control.SetWriteDeadline(time.Now().Add(2 * Silence))
	if err == nil {
		_, err = w.response.Write(binary.LittleEndian.AppendUint32([]byte{kind}, uint32(len(payload))))
	}
	if err == nil {
		_, err = w.response.Write(payload)
	}
	if err != nil {
		return Lostf("the caller has gone: %v", err)
	}
	return nil
}

func (w *frameWriter) Write(p []byte) (done int, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for done < len(p) && err == nil {
		n := min(len(p)-done, longestWrite)
		if err = w.frame(dataFrame, p[done:done+n]); err == nil {
			done += n
		}
	}
	return done, err
}

// stop must precede the handler's return, after which the response is not ours.
func (w *frameWriter) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.ended = true
	w.pulse.Stop()
}

// frameReader is the body of a response. Its Read gives the data, and then
// io.EOF if a reply follows, or else what went wrong.
type frameReader struct {
	body  io.Reader
	left  uint32
	reply []byte
	err   error
	// lost explains an error of body.
	lost func(error) error
}

func (r *frameReader) Read(p []byte) (int, error) {
	for r.left == 0 && r.err == nil {
		r.err = r.next()
	}
	if r.err != nil {
		return 0, r.err
	}
	n, err := r.body.Read(p[:min(len(p), int(r.left))])
	if r.left -= uint32(n); err != nil {
		r.err = r.lost(err)
	}
	return n, r.err
}

func (r *frameReader) next() error {
	var head [frameHead]byte
	if _, err := io.ReadFull(r.body, head[:]); err != nil {
		return r.lost(err)
	}
	kind, length := head[0], binary.LittleEndian.Uint32(head[1:])
	if length > MaxMessage || kind > faultFrame {
		return errors.New("a response is malformed")
	}
	if kind == dataFrame {
		r.left = length
		return nil
	}
	// Reading to the end of the body frees the connection for the next call.
	payload, err := io.ReadAll(io.LimitReader(r.body, int64(length)+1))
	if err != nil || len(payload) != int(length) {
		return r.lost(errors.Join(err, io.ErrUnexpectedEOF))
	}
	if kind == replyFrame {
		r.reply = payload
		return io.EOF
	}
	fault, err := Decode[Fault](payload)
	if err != nil {
		return err
	}
	return &fault
}
