package debezium

import (
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/sluice/internal/change"
)

// unavailable holds, as JSON, what Debezium puts in place of a long value that an update left alone, for each type that it does so.
var unavailable = func() map[string]bool {
	const uuid = "b68a35a7-17ad-35b3-af2a-ae46edb4545a" // named after the text
	text, bytes := strconv.Quote(change.Unavailable), strconv.Quote(base64.StdEncoding.EncodeToString([]byte(change.Unavailable)))
	hstore := "{" + text + ":" + text + "}"
	return map[string]bool{
		text: true, "[" + text + "]": true, bytes: true, "[" + bytes + "]": true, hstore: true, strconv.Quote(hstore): true,
		strings.ReplaceAll(fmt.Sprintf("%d", []byte(change.Unavailable)), " ", ","): true, `["` + uuid + `"]`: true,
	}
}()

func isUnavailable(raw jsontext.Value) bool { return unavailable[string(raw)] }
