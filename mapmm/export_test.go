package mapmm

// BufferBytes returns the memory of the broadcast and of all threads, before
// the projection limits it to its share.
func (p *Plan) BufferBytes() int64 { return p.tiles.bytes() }

// WorkBytes returns that share of a cap.
func WorkBytes(limit int64) int64 { return divide(limit).Work }
