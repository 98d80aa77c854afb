package mysql_test

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	protocol "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"example.com/sluice/internal/testenv"
	"example.com/sluice/services/capture/mysql"
)

// throughProxy has capture read the log through a function that may alter each event.
func (f *fixture) throughProxy(alter func(kind replication.EventType, event []byte)) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	f.Must(err)
	var running sync.WaitGroup
	f.Cleanup(func() {
		listener.Close()
		running.Wait()
	})
	running.Go(func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			far, err := net.Dial("tcp", f.server.Address)
			if err != nil {
				near.Close()
				continue
			}
			var dumping atomic.Bool
			running.Go(func() {
				relay(near, far, func(sequence byte, body []byte) {
					dumping.Store(sequence == 0 && (body[0] == protocol.COM_BINLOG_DUMP || body[0] == protocol.COM_BINLOG_DUMP_GTID))
				})
			})
			running.Go(func() {
				relay(far, near, func(_ byte, body []byte) {
					if dumping.Load() && body[0] == protocol.OK_HEADER {
						alter(replication.EventType(body[5]), body[1:])
					}
				})
			})
		}
	})
	proxy := testenv.MySQLServer{Flavor: f.server.Flavor, Address: listener.Addr().String()}
	f.Config.Open = mysql.Opener(mysql.Config{URL: proxy.URL(f.database)})
}

func relay(from, to net.Conn, see func(sequence byte, body []byte)) {
	defer to.Close()
	for header := make([]byte, 4); ; {
		if _, err := io.ReadFull(from, header); err != nil {
			return
		}
		body := make([]byte, binary.LittleEndian.Uint32(header)&0xffffff)
		if _, err := io.ReadFull(from, body); err != nil {
			return
		}
		if len(body) > 5 && len(body) < 1<<16 { // the rest are not whole events, or not ours
			see(header[3], body)
		}
		if _, err := to.Write(append(header[:4:4], body...)); err != nil {
			return
		}
	}
}

// MariaDB 11.4 gives no position to the events within a transaction. The test server is older.
func TestEventsWithNoPosition(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testenv.MariaDB.Shared(t), plain)
	var altered atomic.Int64
	f.throughProxy(func(kind replication.EventType, event []byte) {
		switch kind {
		case replication.MARIADB_ANNOTATE_ROWS_EVENT, replication.TABLE_MAP_EVENT, replication.WRITE_ROWS_EVENTv1, replication.UPDATE_ROWS_EVENTv1, replication.XID_EVENT:
			altered.Add(1)
			clear(event[13:17])
			binary.LittleEndian.PutUint32(event[len(event)-4:], crc32.ChecksumIEEE(event[:len(event)-4]))
		}
	})
	f.Sync()
	f.streams("t", "BEGIN; INSERT INTO t VALUES (2, 'a'); UPDATE t SET note = 'b'; COMMIT")
	if f.streams("t", "INSERT INTO t VALUES (3, 'after resuming')"); altered.Load() < 10 {
		t.Errorf("only %d events were altered", altered.Load())
	}
}

func TestDamagedEvent(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testenv.MySQL.Shared(t), plain)
	f.Sync()
	f.throughProxy(func(_ replication.EventType, event []byte) {
		if i := bytes.Index(event, []byte("to be damaged")); i >= 0 {
			event[i]++
		}
	})
	f.exec("INSERT INTO t VALUES (2, 'to be damaged')")
	f.Refuses("does not match its checksum")
	f.use(f.server)
	f.streams("t", "")
}
