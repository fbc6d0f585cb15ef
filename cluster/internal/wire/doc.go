// Package wire owns how the processes of a cluster talk: typed calls over
// HTTP/1.1, on mutual TLS 1.3 from one shared secret.
//
// A request's body is one msgpack message. A response's body is frames, each a
// kind, a length and so many bytes: any number of data frames, which together are
// one raw stream, and then the reply or a fault. A server that has nothing to say
// sends an empty frame each second, so a call may take any time, yet a peer that
// has stopped is noticed within seconds.
package wire

import "time"

// Protocol changes whenever builds on either side of the change cannot work together.
const Protocol = "mapmm/3"

const (
	protocolHeader = "Mapmm-Protocol"

	pulse = time.Second
	// Silence is how long a peer may say nothing before it counts as unreachable.
	Silence = 6 * time.Second
)
