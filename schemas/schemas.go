// Package schemas holds Sluice's own Avro and protobuf definitions.
package schemas

import (
	_ "embed" // for the files

	"example.com/sluice/internal/avro"
)

var (
	//go:embed message_write.avsc
	messageWrite string
	//go:embed message.avsc
	message string
)

// MessageWrite is what the message service's log holds, and Message what comes of it.
var MessageWrite, Message = parse(messageWrite), parse(message)

func parse(text string) *avro.Schema {
	schema, err := avro.Parse(text)
	if err != nil {
		panic(err)
	}
	return schema
}
