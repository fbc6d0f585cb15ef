package memory

// RuntimeBytes is the program itself, Go's runtime and its garbage.
const RuntimeBytes = 28 << 20

// Shares divides a memory cap. They are fixed before any work, so no part of a
// job ever waits for another's memory.
type Shares struct {
	// Reserve is for the runtime, page tables and indexes.
	Reserve int64
	// Scratch holds reblocked operands, waiting partial sums and results that
	// await their order. What exceeds it goes to disk.
	Scratch int64
	// Work is for reblocking first, and then for the broadcast and the tasks.
	Work int64
}

// Divide returns the shares of a cap.
func Divide(limit int64) Shares {
	reserve := RuntimeBytes + limit/32
	scratch := (limit - reserve) / 4
	return Shares{Reserve: reserve, Scratch: scratch, Work: limit - reserve - scratch}
}

// Cap returns what was divided.
func (s Shares) Cap() int64 { return s.Reserve + s.Scratch + s.Work }
