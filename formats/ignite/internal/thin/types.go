package thin

import (
	"context"
	"fmt"
	"strings"

	"github.com/mapmm/mapmm/internal/text"
)

// Type describes objects. Each has some of its fields, in the order of one of its schemas.
type Type struct {
	ID      int32
	Name    string
	Fields  []Field
	schemas map[int32][]int32
}

// Field is one of a Type.
type Field struct {
	Name string
	Kind
	id int32
}

// Finder returns what finds a field by its name or else, as Ignite does, by that in another case.
func (t *Type) Finder() func(name string) (Field, error) {
	index := make(map[string]int, 2*len(t.Fields))
	for i, field := range t.Fields {
		index[strings.ToLower(field.Name)] = i
	}
	for i, field := range t.Fields {
		index[field.Name] = i
	}
	return func(name string) (Field, error) {
		for _, spelling := range []string{name, strings.ToLower(name)} {
			if i, found := index[spelling]; found {
				return t.Fields[i], nil
			}
		}
		return Field{}, fmt.Errorf("there is no field %q in %s", name, t)
	}
}

// String gives the name and the first fields.
func (t *Type) String() string {
	const most = 8
	var names []string
	for _, field := range t.Fields[:min(most, len(t.Fields))] {
		names = append(names, text.Quote([]byte(field.Name)))
	}
	if len(t.Fields) > most {
		names = append(names, "...")
	}
	return fmt.Sprintf("%s (%s)", text.Quote([]byte(t.Name)), strings.Join(names, ", "))
}

// TypeOf asks the server, unless the connection knows the object's schema.
func (c *Conn) TypeOf(ctx context.Context, o *Object) (*Type, error) {
	if t := c.types[o.typeID]; t != nil && t.schemas[o.schemaID] != nil {
		return t, nil
	}
	return c.askType(ctx, o.typeID)
}

func (c *Conn) askType(ctx context.Context, id int32) (*Type, error) {
	r, err := c.call(ctx, opBinaryType, appendInt(nil, id), smallRoom)
	if err != nil {
		return nil, err
	}
	if found := r.byte(); found == 0 {
		return nil, fmt.Errorf("the server does not know the type %d of an object", id)
	}
	r.int32()
	t := &Type{ID: id, Name: r.text(), schemas: map[int32][]int32{}}
	r.text() // The affinity field.
	t.Fields = make([]Field, r.count(9))
	for i := range t.Fields {
		t.Fields[i] = Field{r.text(), Kind{code(r.int32())}, r.int32()}
	}
	if isEnum := r.byte(); isEnum != 0 {
		for range r.count(5) {
			_, _ = r.text(), r.int32()
		}
	}
	for range r.count(8) {
		schema := r.int32()
		t.schemas[schema] = r.ints()
	}
	if r.err != nil {
		return nil, r.err
	}
	// A server may make up any number of types.
	if c.typeBytes += len(r.data); c.types == nil || c.typeBytes > maxReply {
		c.types, c.typeBytes = map[int32]*Type{}, len(r.data)
	}
	c.types[id] = t
	return t, nil
}

// absent is the place of a field that an object's type has, and the object has not.
const absent = -1

// Picker finds the fields of some names in objects of any schema. It is for one goroutine.
type Picker struct {
	Names []string

	last       shape
	lastPlaces []int32
	places     map[shape][]int32
}

// Pick returns a value as an object, and the place in that of each name.
func (p *Picker) Pick(ctx context.Context, c *Conn, v Value) (o Object, places []int32, err error) {
	const mostKept = 1 << 16
	if o, err = v.Object(); err != nil || p.lastPlaces != nil && p.last == o.shape {
		return o, p.lastPlaces, err
	}
	if places = p.places[o.shape]; places == nil {
		if places, err = p.find(ctx, c, &o); err != nil {
			return o, nil, err
		}
		if p.places == nil || len(p.places)*(16+len(places)) > mostKept {
			p.places = map[shape][]int32{}
		}
		p.places[o.shape] = places
	}
	p.last, p.lastPlaces = o.shape, places
	return o, places, nil
}

func (p *Picker) find(ctx context.Context, c *Conn, o *Object) ([]int32, error) {
	t, err := c.TypeOf(ctx, o)
	if err != nil {
		return nil, err
	}
	ids, known := o.fieldIDs(t)
	if !known {
		return nil, fmt.Errorf("the server does not know the schema %d of %s", o.schemaID, t)
	}
	placeOf := make(map[int32]int32, len(ids))
	for place, id := range ids {
		placeOf[id] = int32(place)
	}
	places, find := make([]int32, len(p.Names)), t.Finder()
	for i, name := range p.Names {
		field, err := find(name)
		if err != nil {
			return nil, err
		}
		if places[i], known = placeOf[field.id]; !known {
			places[i] = absent
		}
	}
	return places, nil
}
