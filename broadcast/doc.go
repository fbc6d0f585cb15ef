// Package broadcast owns the operand that all tasks share. The operand is cut
// into pieces; each is fetched and packed on first use, once for all threads,
// and stays until memory is short.
//
// Where it has to travel, its bytes are cut into pieces that are named by their
// content. Each piece has a home among the workers, which alone gets it from the
// driver; the others get it from there.
package broadcast
