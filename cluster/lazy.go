package cluster

import "sync"

// lazy is a value that is made on first use. A failure is not remembered.
type lazy[V any] struct {
	mu    sync.Mutex
	made  bool
	value V
}

// get returns the value. If it is not made yet and build is nil, it returns the zero one.
func (l *lazy[V]) get(build func() (V, error)) (value V, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.made && build != nil {
		if value, err = build(); err != nil {
			return value, err
		}
		l.value, l.made = value, true
	}
	return l.value, nil
}

// lazies has a lazy value for each key. The zero value is ready.
type lazies[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]*lazy[V]
}

func (l *lazies[K, V]) of(key K) *lazy[V] {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.values == nil {
		l.values = map[K]*lazy[V]{}
	}
	if l.values[key] == nil {
		l.values[key] = &lazy[V]{}
	}
	return l.values[key]
}
