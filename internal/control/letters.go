package control

import "time"

// The operations on dead letters.
const (
	Letters Op[LettersRequest, Letter] = "dead-letters"
	Settle  Op[SettleRequest, string]  = "settle-dead-letters"
)

// LettersRequest asks for the first letters that wait in a topic, or with no name, in each topic.
type LettersRequest struct {
	Target
	Limit int `json:"limit"`
}

// Letter is a row of meta.dead_letters that has been neither replayed nor dismissed.
type Letter struct {
	Topic     string    `json:"topic"`
	Partition int32     `json:"partition"`
	Offset    int64     `json:"offset"`
	Logged    time.Time `json:"logged_at"`
	Cause     string    `json:"cause"`
	Key       []byte    `json:"key"`
	Value     []byte    `json:"value"`
}

// SettleRequest replays all the letters that wait in a topic, or gives them up.
type SettleRequest struct {
	Target
	Dismiss bool `json:"dismiss,omitempty"`
}
