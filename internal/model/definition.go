package model

// Definition is all that decides a table's content and layout. It is stored as JSON beside the
// table, so that a later edit can be explained.
type Definition struct {
	Version int `json:"version"`
}
