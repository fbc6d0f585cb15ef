package s3server

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"sync/atomic"
)

// Fault is what a Proxy does to one request.
type Fault int

// The faults.
const (
	None Fault = iota
	// Busy answers 503, and Denied 403.
	Busy
	Denied
	// Dropped closes the connection before the server has the request, Unanswered
	// after it has acted on it, and Cut in the middle of the answer.
	Dropped
	Unanswered
	Cut
)

// Proxy stands on loopback before a server.
type Proxy struct {
	*httptest.Server
	// Requests counts all, Faults those that met one, and Bytes the bodies of the answers.
	Requests, Faults, Bytes atomic.Int64
}

// NewProxy starts a proxy that asks decide about each request. The caller closes it.
func (s *Server) NewProxy(decide func(*http.Request) Fault) *Proxy {
	p := &Proxy{}
	forward := &httputil.ReverseProxy{
		// The Host header stays, as it is signed.
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", s.Address },
		Transport: &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true}, ErrorLog: log.New(io.Discard, "", 0),
	}
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fault := decide(r)
		if p.Requests.Add(1); fault != None {
			p.Faults.Add(1)
		}
		switch fault {
		case Busy:
			w.WriteHeader(http.StatusServiceUnavailable)
		case Denied:
			w.WriteHeader(http.StatusForbidden)
		case Unanswered:
			forward.ServeHTTP(httptest.NewRecorder(), r)
			fallthrough
		case Dropped:
			panic(http.ErrAbortHandler)
		default:
			forward.ServeHTTP(answer{w, p, fault == Cut}, r)
		}
	}))
	return p
}

type answer struct {
	http.ResponseWriter
	proxy *Proxy
	cut   bool
}

func (a answer) Write(p []byte) (int, error) {
	if a.cut {
		_, _ = a.ResponseWriter.Write(p[:len(p)/2])
		_ = http.NewResponseController(a.ResponseWriter).Flush()
		panic(http.ErrAbortHandler)
	}
	a.proxy.Bytes.Add(int64(len(p)))
	return a.ResponseWriter.Write(p)
}

// Flaky returns a decision that gives every third request a fault that a retry mends, of each kind in turn.
func Flaky() func(*http.Request) Fault {
	var count atomic.Int64
	return func(*http.Request) Fault {
		if n := count.Add(1); n%3 == 0 {
			return []Fault{Busy, Cut, Dropped, Cut, Unanswered}[n/3%5]
		}
		return None
	}
}

// Sound is the decision that lets all pass.
func Sound(*http.Request) Fault { return None }
