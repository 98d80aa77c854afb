package client

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
)

// ErrorTrailer is the HTTP trailer in which the server says why a tail ended early.
const ErrorTrailer = "Sluice-Error"

// TailOptions say which of a topic's records to show.
type TailOptions struct {
	// Last is how many of the newest records to begin with. All begins with the oldest instead.
	Last int
	All  bool
	// Follow goes on with new records as they arrive.
	Follow bool
	// Meta wraps each record in an object that also has its partition, offset, time and key.
	Meta bool
	// Cursor, unless nil, is kept at the place after the last line written. If it is not empty at the start,
	// the tail begins there, on this server or another, and neither repeats nor misses a record.
	Cursor *string
}

// Tail writes a topic's records to w as JSON Lines. The topic may be one of capture's, and may go by its
// table's name. A tail that follows returns only with an error, which is ctx's once that has ended.
func (c *Client) Tail(ctx context.Context, topic string, w io.Writer, options TailOptions) error {
	query := flags(map[string]bool{"all": options.All, "follow": options.Follow, "meta": options.Meta})
	query.Set("last", strconv.Itoa(options.Last))
	cursor := cmp.Or(options.Cursor, new(string))
	query.Set("cursor", *cursor)
	if err := c.tail(ctx, topic, query, w, cursor); err != nil {
		return fmt.Errorf("tail %s: %w", topic, err)
	}
	return nil
}

func (c *Client) tail(ctx context.Context, topic string, query url.Values, w io.Writer, cursor *string) error {
	req, err := c.request(ctx, http.MethodGet, topicPath(topic), query, nil)
	if err != nil {
		return err
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return errorOf(resp)
	}
	if err := copyLines(w, resp.Body, cursor); err != nil {
		return err
	}
	if cause := resp.Trailer.Get(ErrorTrailer); cause != "" {
		return &Error{Status: http.StatusServiceUnavailable, Message: cause}
	}
	return nil
}

// copyLines holds lines back until a cursor covers them, so that a cut connection leaves the two in step.
func copyLines(w io.Writer, reply io.Reader, cursor *string) error {
	var held bytes.Buffer
	for lines := bufio.NewReader(reply); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) && held.Len()+len(line) == 0 {
			return nil
		} else if errors.Is(err, io.EOF) {
			return io.ErrUnexpectedEOF
		} else if err != nil {
			return err
		}
		if line[0] != '"' { // a record is an object, and a cursor a string
			held.Write(line)
			continue
		}
		if _, err := held.WriteTo(w); err != nil {
			return err
		}
		*cursor = string(bytes.Trim(line, "\"\n"))
	}
}
