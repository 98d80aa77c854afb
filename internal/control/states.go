package control

// The states of a [Part]. Only Fresh promises that the part, and all upstream of it, equals its source as of its
// complete time.
const (
	Fresh = "fresh"
	// Updating, Building and Backfilling have work due or under way.
	Updating    = "updating"
	Building    = "building"
	Backfilling = "backfilling"
	// Partial goes on, but leaves rows out, or reads a part that does.
	Partial = "partial"
	// Waiting is held up by something upstream.
	Waiting = "waiting"
	Failing = "failing"
	// Warned is a broken check that only warns.
	Warned = "warning"
	Paused = "paused"
	// Held waits for a decision.
	Held    = "held"
	Stopped = "stopped"
	// Removed is no longer in the project, and its data is kept.
	Removed = "removed"
)

// UpCommand is the Next of a part that only needs its role to run.
const UpCommand = "sluice up"

// DoctorCommand is the Next of a part whose trouble names no remedy.
const DoctorCommand = "sluice doctor"

// Well reports whether the part needs no one's attention. Work that is due needs none while a process is there to do it.
func (p Part) Well() bool {
	switch p.State {
	case Fresh, Warned:
		return true
	case Updating, Building, Backfilling:
		return p.Next == ""
	default:
		return false
	}
}
