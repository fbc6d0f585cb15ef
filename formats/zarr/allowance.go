package zarr

import "sync"

// smallBytes is what any scan may hold beside its fixed buffers.
const smallBytes = 2 << 20

// large is what all scans of the process hold in slabs and windows beyond that.
var large = struct {
	*sync.Cond
	bytes int64
}{Cond: sync.NewCond(new(sync.Mutex))}

// reserve waits until so many bytes fit within the limit, or nobody else holds any.
// A scan has one reservation at a time, so none waits for another that waits.
func reserve(bytes, limit int64) (release func()) {
	if bytes <= smallBytes {
		return func() {}
	}
	large.L.Lock()
	defer large.L.Unlock()
	for large.bytes > 0 && large.bytes+bytes > limit {
		large.Wait()
	}
	large.bytes += bytes
	return func() {
		large.L.Lock()
		defer large.L.Unlock()
		large.bytes -= bytes
		large.Broadcast()
	}
}
