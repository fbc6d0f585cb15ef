package cluster

import (
	"time"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/broadcast"
	"github.com/mapmm/mapmm/cluster/internal/files"
	"github.com/mapmm/mapmm/cluster/internal/gossip"
	"github.com/mapmm/mapmm/cluster/internal/shard"
	"github.com/mapmm/mapmm/cluster/internal/units"
	"github.com/mapmm/mapmm/cluster/internal/wire"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/all"
	"github.com/mapmm/mapmm/mapmm"
	"github.com/mapmm/mapmm/partition"
)

// DefaultAddress is where a worker listens, and a driver looks, unless told otherwise.
const DefaultAddress = "127.0.0.1:7946"

const (
	beatInterval = 250 * time.Millisecond
	// lease is how long a seat outlasts its driver's last heartbeat.
	lease = 2 * wire.Silence
)

// The culprit of a loss is a seat, or one of these. If it is empty, it is the seat that was called.
const (
	// unfit is a worker that can never take part in the job.
	unfit = "unfit"
	// nobody is for a loss whose cause has been dealt with.
	nobody = "nobody"
)

// Calls that need no seat.
const (
	statusCall  = wire.Endpoint[statusRequest, statusReply]("/status")
	listCall    = wire.Endpoint[folder, []partFile]("/parts/list")
	leadCall    = wire.Endpoint[leadRequest, leadReply]("/parts/lead")
	examineCall = wire.Endpoint[examineRequest, []partFacts]("/parts/examine")
	attachCall  = wire.Endpoint[attachRequest, WorkerStatus]("/attach")
	closeCall   = wire.Endpoint[attachRequest, wire.None]("/close")
	// tunnelCall waits on a seat, named by its word, until that needs to call the driver.
	tunnelCall = wire.Upgrade("/tunnel")
)

// Calls from a driver to its seat, in the order of their use.
const (
	beatCall  = seatCall[wire.None, beatReply]("/beat")
	lookCall  = seatCall[lookRequest, []sight]("/look")
	layCall   = seatCall[route, wire.None]("/lay")
	loadCall  = seatCall[loadRequest, loadReply]("/load")
	briefCall = seatCall[briefing, sight]("/brief")
	runCall   = seatCall[runRequest, runReply]("/run")
)

// Calls for data, from a seat to another or, for the first two, to the driver.
const (
	shardCall = seatCall[shardRequest, wire.None]("/shard")
	pieceCall = seatCall[broadcast.Name, wire.None]("/piece")
	sumsCall  = seatCall[[]int, wire.None]("/sums")
)

type seatCall[Request, Reply any] = wire.Endpoint[seated[Request], Reply]

type seated[Request any] struct {
	Seat    string
	Step    int
	Request Request
}

// to addresses a request to a seat.
func to[Request any](seat string, request Request) seated[Request] {
	return toStep(seat, 0, request)
}

// toStep addresses a request to one product of a seat.
func toStep[Request any](seat string, step int, request Request) seated[Request] {
	return seated[Request]{seat, step, request}
}

// WorkerStatus is what a worker says of itself.
type WorkerStatus struct {
	Name, Address, Zone, Kernel string
	Threads                     int
	Memory                      int64
	// Jobs is the number that have a seat on it.
	Jobs     int
	Draining bool
	// Failure is why it did not answer. Only Name and Address are then set.
	Failure string
}

type statusRequest struct{ WithMembers bool }

type statusReply struct {
	Status  WorkerStatus
	Members []gossip.Member
}

type attachRequest struct {
	// Worker is the name that the driver expects: an address may change hands.
	Worker, Seat string
}

type beatReply struct{ Draining bool }

var sides = units.Sides

type lookRequest struct {
	Files []shownFile
	Nonce string
}

// shownFile is an operand that a job starts with. Its Manifest is empty if it is no file.
type shownFile struct {
	Descriptor string
	Manifest   files.Manifest
	// Identity is set instead if it is formats.Served.
	Identity string
}

// sight says whether a worker reaches one of the driver's files.
type sight struct {
	Reaches bool
	WhyNot  string
	// Unproved says that a nonce might settle it.
	Unproved bool
}

type loadRequest struct {
	Shard int
	Form  shard.Form
	// The shard is either some splits of a file that the seat has seen,
	File   int
	Splits []partition.Split
	// or a part on the worker's own disk,
	Folder folder
	Part   partFile
	Survey partition.Survey
	// or some rows of the operand's other form, which lie where Directory says, if the seat does not know.
	Turn      *turnRequest
	Directory *directory
}

type turnRequest struct {
	Operand int
	Rows    blocks.Range
}

type loadReply struct {
	Outline shard.Outline
	// Tally is that of some splits, and Info that of a part.
	Tally formats.Tally
	Info  formats.Info
}

// briefing is what a seat needs before its first unit.
type briefing struct {
	Blueprint mapmm.Blueprint
	Operands  [2]route
	// Output is the temporary file of a .npy result if Grid, and else a nonce in
	// the result's folder. It may be empty.
	Output, OutputName string
	Grid               bool
	// Chunks is set if Output is instead the token of a Zarr result.
	Chunks *units.Invitation
	// Hold says that the result stays on the workers instead, as shards.
	Hold bool
}

// route is how a seat reads an operand: from File itself if Direct, else as
// Pieces if there are any, and else from the layout's shards.
type route struct {
	// Number names the operand. The seat keeps it to its end, unless it is Passing.
	Number  int
	Passing bool
	Layout  shard.Layout
	Direct  bool
	File    int
	Pieces  broadcast.Manifest
}

// driverShard numbers the shard that is all of an operand, on the driver. The others count from 0.
func driverShard(operand int) int { return -1 - operand }

type seatAddress struct{ Worker, Address, Seat string }

// directory says who is in the job and who holds what.
type directory struct {
	Version int
	Seats   []seatAddress
	// Holders has, for each shard, an index into Seats, or else onDriver or onNobody.
	Holders []int
}

const onDriver, onNobody = -1, -2

type runRequest struct {
	// Directory is left out if the seat has the latest.
	Directory *directory
	// A unit runs Tasks, and keeps their sums under the number Unit if Keep.
	Tasks blocks.Range
	Keep  bool
	Unit  int
	// A reduce pulls Sums instead.
	Sums []keptSums
	// Shard is the number of the result, if the briefing says to hold that.
	Shard int
	// ToFile asks for the result in a file beside the output, and not in the response.
	ToFile bool
}

type keptSums struct {
	Holder seatAddress
	Units  []int
}

type runReply struct {
	// File and Bytes are those of a result that went ToFile.
	File  string
	Bytes int64
	// Outlines are those of a result that is held.
	Outlines []shard.Outline
	// Received is all data that the seat has got from others so far.
	Received int64
}

type shardRequest struct {
	Shard int
	Box   blocks.Box
}

// folder is a folder of parts on the workers' own disks.
type folder struct {
	Path    string
	Options formats.Options
	Lead    all.Lead
}

// partFile is one worker's copy of a part.
type partFile struct {
	Name           string
	Size, Modified int64
}

type leadRequest struct {
	Folder folder
	Part   partFile
}

type leadReply struct {
	// HasRows says that the part may have rows, and so is the one that leads.
	HasRows bool
	Lead    all.Lead
}

type examineRequest struct {
	Folder folder
	Parts  []partFile
	// Replicated says which of them need a checksum.
	Replicated []bool
}

// partFacts is what a part shows before it is loaded.
type partFacts struct {
	Empty             bool
	Info              formats.Info
	FolderRows        int64
	Survey            partition.Survey
	Checksum, Columns string
}
