package change

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// CutsTopic names the journal of a source's cuts. Like every topic name here, it lacks the installation's prefix.
func CutsTopic(source string) string { return legal("sluice-cuts." + source) }

// RequestsTopic names the topic that holds requests for a source's capture.
func RequestsTopic(source string) string { return legal("sluice-requests." + source) }

// OwnerTopic names the journal in which the process that captures a source shows that it is alive.
func OwnerTopic(source string) string { return legal("sluice-owner." + source) }

// Topic names the topic of a table's changes, SOURCE.NAMESPACE.TABLE.
func Topic(source, namespace, name string) string {
	return legal(source + "." + namespace + "." + name)
}

// maxTopic leaves room for a prefix within Kafka's limit of 249 characters.
const maxTopic = 180

// legal returns name if Kafka allows it. Otherwise it mends the name, and adds a hash to keep mended names apart.
func legal(name string) string {
	mended := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune("._-", r) {
			return r
		}
		return '_'
	}, name)
	if mended == name && len(name) <= maxTopic {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%.*s-%x", maxTopic, mended, sum[:4])
}
