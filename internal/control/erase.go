package control

// Erase removes subjects from all that Sluice keeps.
const Erase Op[EraseRequest, Erasure] = "erase"

// EraseRequest names subjects of one kind. With none, it goes over all that have been erased.
type EraseRequest struct {
	Kind string   `json:"kind,omitempty"`
	Keys []string `json:"keys,omitempty"`
}

// Erasure is what came of one.
type Erasure struct {
	Tables []ErasedTable `json:"tables"`
	// Unreached names what erasure cannot find a subject in, and Copies what holds their data until it expires.
	Unreached []string `json:"unreached"`
	Copies    []string `json:"copies"`
}

// ErasedTable counts the rows that have the subjects' keys.
type ErasedTable struct {
	Name    string `json:"name"`
	Removed int64  `json:"removed"`
	Left    int64  `json:"left"`
	// Note says why some are left, or what else stays.
	Note string `json:"note,omitempty"`
}
