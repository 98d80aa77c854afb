package erasure

import "testing"

func TestARecordIsMatchedOnlyByItsSubject(t *testing.T) {
	set := Set{Digest("user", "7"): true, Digest("user", "ann@example.com"): true, Digest("user", "12345678"): true}
	for text, want := range map[string]bool{
		`{"user_id": 7}`: true, `{"after":{"USER_ID":"7"}}`: true, `{"user_id":"ann\u0040example.com","cut":`: true, "ann@example.com,oops": true,
		`{"ref": {"user_id": 7}, "s": "{", "user_id": 70}`: false,
		`{"user_id": 77}`: false, `{"user_id": 8, "order": 12345678}`: false, `{"amount": 7}`: false, "joann@example.com,7": false,
	} {
		if got := set.Mentions(Columns{"user_id": "user"}, []byte(text)); got != want {
			t.Errorf("%s gives %v", text, got)
		}
	}
}
