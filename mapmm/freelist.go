package mapmm

import "sync"

// freeList lends values to threads. Unlike sync.Pool it never forgets one, so
// values may own memory that has to be freed.
type freeList[V any] struct {
	mu     sync.Mutex
	values []*V
}

// take returns the value that was put last, or a new zero one.
func (l *freeList[V]) take() *V {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.values) == 0 {
		return new(V)
	}
	v := l.values[len(l.values)-1]
	l.values = l.values[:len(l.values)-1]
	return v
}

func (l *freeList[V]) put(v *V) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.values = append(l.values, v)
}

// drain frees every value. None may be lent.
func (l *freeList[V]) drain(free func(*V)) {
	for _, v := range l.values {
		free(v)
	}
	l.values = nil
}
