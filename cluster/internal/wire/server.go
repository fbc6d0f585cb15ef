package wire

import (
	"fmt"
	"log/slog"
	"net"
	"net/http"
)

// Server answers calls on connections that are authenticated already.
type Server struct {
	mux  *http.ServeMux
	http *http.Server
}

// NewServer returns a server with no endpoints. It logs refused connections.
func NewServer(log *slog.Logger) *Server {
	s := &Server{mux: http.NewServeMux()}
	s.http = &http.Server{
		Handler: http.HandlerFunc(s.serve), Protocols: new(http.Protocols),
		// The first also limits the TLS handshake.
		ReadHeaderTimeout: Silence, IdleTimeout: idleTime, MaxHeaderBytes: maxHeader,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	s.http.Protocols.SetHTTP1(true)
	return s
}

func (s *Server) serve(response http.ResponseWriter, r *http.Request) {
	if theirs := r.Header.Get(protocolHeader); theirs != Protocol {
		why := fmt.Sprintf("it speaks protocol %q and the caller %q; run the same version of mapmm everywhere", Protocol, theirs)
		http.Error(response, why, http.StatusUpgradeRequired)
		return
	}
	s.mux.ServeHTTP(response, r)
}

// Serve returns when the listener fails or the server is closed.
func (s *Server) Serve(listener net.Listener) error { return s.http.Serve(listener) }

// Close closes the listeners and the connections. Handlers may still be running.
func (s *Server) Close() { _ = s.http.Close() }
