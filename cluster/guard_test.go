package cluster

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/broadcast"
	"github.com/mapmm/mapmm/cluster/internal/files"
	"github.com/mapmm/mapmm/cluster/internal/shard"
	"github.com/mapmm/mapmm/cluster/internal/wire"
	"github.com/mapmm/mapmm/formats/all"
	"github.com/mapmm/mapmm/formats/mem"
	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/internal/testenv"
	"github.com/mapmm/mapmm/mapmm"
	"github.com/mapmm/mapmm/partition"
)

func TestMain(m *testing.M) {
	m.Run()
	testenv.RemovePrograms()
}

// subject is a worker process that must still do a job when the test ends.
type subject struct {
	*testenv.Worker
	t      *testing.T
	dir    string
	client *Client
	peer   wire.Peer
}

const cells = "%%MatrixMarket matrix coordinate real general\n2 2 3\n1 1 1\n1 2 2\n2 2 3\n"

func newSubject(t *testing.T) subject {
	t.Parallel()
	c := testenv.NewCluster(t, 1)
	key, err := ReadKey(c.KeyFile)
	require.NoError(t, err)
	client, err := NewClient(Options{Key: key, Addresses: []string{c.Workers[0].Address}})
	require.NoError(t, err)
	s := subject{c.Workers[0], t, c.Dir, client, wire.Peer{Client: wire.NewClient(client.tls), Address: c.Workers[0].Address}}
	require.NoError(t, os.WriteFile(filepath.Join(s.dir, "A.mtx"), []byte(cells), 0o600))
	t.Cleanup(func() {
		s.peer.Client.Close()
		a := s.open("A.mtx")
		var product mem.DenseResult[float64]
		_, err := mapmm.Multiply(context.Background(), a, a, &product, mapmm.Options{Executor: client})
		require.NoError(t, err)
		assert.Equal(t, []float64{1, 8, 0, 9}, product.Cells.Data)
		secret, err := os.ReadFile(c.KeyFile)
		require.NoError(t, err)
		assert.NotContains(t, s.Log(), string(secret[:16]))
	})
	return s
}

func (s subject) open(name string) mapmm.Operand {
	a, err := mapmm.Open(context.Background(), all.Opener{}, filepath.Join(s.dir, name))
	require.NoError(s.t, err)
	return a
}

// post sends any request on a connection with the given settings, or in the clear if they are nil.
func (s subject) post(settings *tls.Config, protocol string, body io.Reader, length int64) (status int, text string, _ error) {
	transport := &http.Transport{DisableKeepAlives: true}
	if settings != nil {
		transport.DialContext = (&tls.Dialer{Config: settings}).DialContext
	}
	r, err := http.NewRequestWithContext(s.t.Context(), http.MethodPost, "http://"+s.Address+string(statusCall), body)
	require.NoError(s.t, err)
	r.ContentLength, r.Header["Mapmm-Protocol"], r.Header["Expect"] = length, []string{protocol}, []string{"100-continue"}
	transport.ExpectContinueTimeout = time.Minute
	response, err := transport.RoundTrip(r)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close() //nolint:errcheck // It was only read.
	content, err := io.ReadAll(response.Body)
	return response.StatusCode, string(content), err
}

const validStatusRequest = "\x91\xc2"

func TestNothingAnswersWithoutTheKey(t *testing.T) {
	s := newSubject(t)
	ask := func(settings *tls.Config) (int, string, error) {
		return s.post(settings, wire.Protocol, strings.NewReader(validStatusRequest), 2)
	}
	status, text, err := ask(s.client.tls)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, status)
	require.Contains(t, text, s.Name)

	status, text, _ = ask(nil)
	assert.NotEqual(t, http.StatusOK, status)
	assert.NotContains(t, text, s.Name)

	other, err := wire.NewTLS([]byte("another secret"))
	require.NoError(t, err)
	old := s.client.tls.Clone()
	old.MinVersion, old.MaxVersion = tls.VersionTLS12, tls.VersionTLS12
	// The certificate is no secret: anyone who connects is shown it.
	copied := tls.Certificate{Certificate: s.client.tls.Certificates[0].Certificate, PrivateKey: other.Certificates[0].PrivateKey}
	for name, settings := range map[string]*tls.Config{
		"no key":               {InsecureSkipVerify: true},
		"a wrong key":          {InsecureSkipVerify: true, Certificates: other.Certificates},
		"a copied certificate": {InsecureSkipVerify: true, Certificates: []tls.Certificate{copied}},
		"TLS 1.2":              old,
	} {
		_, _, err := ask(settings)
		assert.Error(t, err, name)
	}
}

func TestAWrongKeyIsNamed(t *testing.T) {
	s, other := newSubject(t), testenv.NewCluster(t, 0)
	key, err := ReadKey(other.KeyFile)
	require.NoError(t, err)
	client, err := NewClient(Options{Key: key, Addresses: []string{s.Address}})
	require.NoError(t, err)
	_, err = client.Status(t.Context())
	require.EqualError(t, err, "cannot talk to "+s.Address+": it has a different cluster key; give the same --key-file to the driver and to every worker")
	other.Add("--join", s.Address).Await(t, "it has a different cluster key", 1)
	assert.NotContains(t, s.Log(), "worker joined")
	assert.NotContains(t, fmt.Sprintf("%v %+v %#v", key, key, Options{Key: key}), fmt.Sprintf("%d", key.secret())[1:12])
}

func TestWhatIsNoWorkerIsNamed(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server := &http.Server{}
	go server.Serve(listener) //nolint:errcheck // It ends by Close.
	defer server.Close()      //nolint:errcheck // It has served.
	client, err := NewClient(Options{Key: Key{func() []byte { return nil }}, Addresses: []string{listener.Addr().String()}})
	require.NoError(t, err)
	_, err = client.Status(t.Context())
	assert.ErrorContains(t, err, "it is not a mapmm worker")
}

func TestAnotherProtocolIsRefusedByName(t *testing.T) {
	s := newSubject(t)
	status, text, err := s.post(s.client.tls, "mapmm/0", strings.NewReader(validStatusRequest), 2)
	require.NoError(t, err)
	assert.Equal(t, http.StatusUpgradeRequired, status)
	assert.Contains(t, text, `it speaks protocol "`+wire.Protocol+`" and the caller "mapmm/0"`)
}

func TestOversizedAndMalformedMessagesAreRefused(t *testing.T) {
	s := newSubject(t)
	for _, length := range []int64{wire.MaxMessage + 1, 1 << 50, -1} {
		status, _, err := s.post(s.client.tls, wire.Protocol, strings.NewReader(validStatusRequest), length)
		require.NoError(t, err)
		assert.Equal(t, http.StatusRequestEntityTooLarge, status)
	}
	for _, message := range []string{
		"", "\xc1", "\x91", "\x91\xc2\xc2", "\x91\xa1x", "\xdd\xff\xff\xff\xff", "\x91\xc6\x7f\xff\xff\xff",
		"\x81\xa1x" + strings.Repeat("\x91", 8<<20) + "\xc0",
	} {
		status, text, err := s.post(s.client.tls, wire.Protocol, strings.NewReader(message), int64(len(message)))
		require.NoError(t, err)
		assert.Contains(t, []int{http.StatusBadRequest, http.StatusRequestEntityTooLarge}, status, "%.20q: %s", message, text)
	}
}

// seat attaches a seat, and returns a briefing that is right for A.mtx × A.mtx, with the matrix as shard 0.
func (s subject) seat(id string) (briefing, loadRequest) {
	ctx, path := s.t.Context(), filepath.Join(s.dir, "A.mtx")
	_, err := attachCall.Call(ctx, s.peer, attachRequest{s.Name, id})
	require.NoError(s.t, err)
	var recorder files.Recorder
	source, err := all.Opener{Files: &recorder}.Open(ctx, path)
	require.NoError(s.t, err)
	defer source.Close() //nolint:errcheck // It was only read.
	sights, err := lookCall.Call(ctx, s.peer, to(id, lookRequest{Files: []shownFile{{Descriptor: path, Manifest: recorder.Manifest()}}}))
	require.NoError(s.t, err)
	require.True(s.t, sights[0].Reaches)

	plan, err := mapmm.Explain(ctx, mapmm.From(source), mapmm.From(source), mapmm.Options{Memory: mapmm.MinMemory, Threads: 1})
	require.NoError(s.t, err)
	form := shard.Form{Type: blocks.Float64}
	r := route{Layout: shard.Layout{Form: form, Info: source.Info(), Entries: 3, Bands: []int64{1}, Places: []shard.Place{{Box: blocks.Whole(2, 2)}}}}
	span := blocks.Range{From: int64(strings.Index(cells, "1 1 1")), To: int64(len(cells))}
	return briefing{Blueprint: plan.Blueprint(), Operands: [2]route{r, r}}, loadRequest{Form: form, Splits: []partition.Split{{Span: span}}}
}

func TestNothingOutsideTheDataFolderIsTouched(t *testing.T) {
	s, outside := newSubject(t), t.TempDir()
	ctx, secret, temp := t.Context(), filepath.Join(outside, "A.mtx"), storage.TempName(outside)
	require.NoError(t, os.WriteFile(secret, []byte(cells), 0o600))
	require.NoError(t, os.WriteFile(temp, nil, 0o600))
	require.NoError(t, os.Symlink(outside, filepath.Join(s.dir, "link")))
	linkedTemp := storage.TempName(s.dir)
	require.NoError(t, os.Symlink("A.mtx", linkedTemp))

	for _, dir := range []string{outside, filepath.Join(s.dir, "link"), s.dir + "/../" + filepath.Base(outside)} {
		_, err := listCall.Call(ctx, s.peer, folder{Path: dir})
		require.Error(t, err, dir)
		s.seat(dir)
		manifest := files.Manifest{{Name: "x", Path: dir + "/A.mtx", Size: int64(len(cells)), Declared: true}}
		sights, err := lookCall.Call(ctx, s.peer, to(dir, lookRequest{Files: []shownFile{{}, {Descriptor: "x", Manifest: manifest}}}))
		require.NoError(t, err)
		assert.False(t, sights[1].Reaches, dir)
		_, err = loadCall.Call(ctx, s.peer, to(dir, loadRequest{Folder: folder{Path: s.dir}, Part: partFile{Name: "../" + filepath.Base(outside) + "/A.mtx"}}))
		require.ErrorContains(t, err, "outside")
	}
	for _, output := range []string{temp, filepath.Join(s.dir, "link", filepath.Base(temp)), filepath.Join(s.dir, "A.mtx"), linkedTemp} {
		b, _ := s.seat(output)
		b.Output, b.Grid = output, true
		sight, err := briefCall.Call(ctx, s.peer, to(output, b))
		require.NoError(t, err)
		assert.False(t, sight.Reaches, output)
	}
}

// leaves returns the numbers, texts and flags in a value.
func leaves(v reflect.Value) (found []reflect.Value) {
	switch v.Kind() {
	case reflect.Struct:
		for _, field := range v.Fields() {
			found = append(found, leaves(field)...)
		}
	case reflect.Array, reflect.Slice:
		for i := range v.Len() {
			found = append(found, leaves(v.Index(i))...)
		}
	default:
		if v.CanSet() {
			found = append(found, v)
		}
	}
	return found
}

func spoil(rng *rand.Rand, v reflect.Value) {
	switch v.Kind() {
	case reflect.Int, reflect.Int64:
		v.SetInt([]int64{-1, 0, 1, 2, 3, 1 << 20, 1 << 62, math.MaxInt64, math.MinInt64}[rng.IntN(9)])
	case reflect.Bool:
		v.SetBool(!v.Bool())
	case reflect.String:
		v.SetString([]string{"", "x", "float32"}[rng.IntN(3)])
	}
}

func TestNoValueInAMessageMakesAWorkerPanic(t *testing.T) {
	s := newSubject(t)
	discard := func(r io.Reader) error {
		_, err := io.Copy(io.Discard, r)
		return err
	}
	var refused, answered int
	for seed := range uint64(600) {
		rng, id := rand.New(rand.NewPCG(seed, 2)), fmt.Sprint(seed)
		var m struct {
			Load  loadRequest
			Brief briefing
			Run   runRequest
			Shard shardRequest
			Sums  []int
			Turn  turnRequest
		}
		m.Brief, m.Load = s.seat(id)
		m.Run.Tasks.To, m.Shard.Box = 1, blocks.Whole(2, 2)
		m.Sums, m.Turn.Rows.To = []int{0}, 2
		for all := leaves(reflect.ValueOf(&m).Elem()); rng.IntN(4) > 0; {
			spoil(rng, all[rng.IntN(len(all))])
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		_, _ = loadCall.Call(ctx, s.peer, to(id, m.Load))
		_, _ = briefCall.Call(ctx, s.peer, to(id, m.Brief))
		var result bytes.Buffer
		_, err := runCall.Stream(ctx, s.peer, to(id, m.Run), func(r io.Reader) error { return discard(io.TeeReader(r, &result)) })
		if err != nil {
			refused++
		} else if result.Len() > 0 {
			answered++
		}
		_, _ = layCall.Call(ctx, s.peer, to(id, m.Brief.Operands[0]))
		_, _ = loadCall.Call(ctx, s.peer, to(id, loadRequest{Shard: 1, Turn: &m.Turn}))
		_, _ = shardCall.Stream(ctx, s.peer, to(id, m.Shard), discard)
		_, _ = sumsCall.Stream(ctx, s.peer, to(id, m.Sums), discard)
		_, _ = pieceCall.Stream(ctx, s.peer, to(id, broadcast.Name{Size: -int64(seed)}), discard)
		_, err = closeCall.Call(ctx, s.peer, attachRequest{s.Name, id})
		cancel()
		require.NoError(t, err, "seed %d", seed)
		require.NotContains(t, s.Log(), "panic", "seed %d: %+v", seed, m)
	}
	assert.Greater(t, min(refused, answered), 100)
}
