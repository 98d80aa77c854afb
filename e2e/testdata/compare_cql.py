"""Compares a keyspace in two clusters through DataStax's driver: definitions, values as bytes, write times and TTLs.

usage: compare_cql.py SOURCE TARGET KEYSPACE [TABLE...]
"""
import sys

from cassandra import cqltypes, protocol
from cassandra.cluster import Cluster
from cassandra.marshal import int32_unpack
from cassandra.metadata import protect_name

keyspace = sys.argv[3]


class RawResult(protocol.ResultMessage):
    """Leaves every value undecoded."""

    @classmethod
    def read_type(cls, f, user_type_map):
        protocol.ResultMessage.read_type(f, user_type_map)
        return Raw


class Raw(cqltypes.BytesType):
    @classmethod
    def from_binary(cls, data, protocol_version):
        return data


class RawHandler(protocol._ProtocolHandler):
    message_types_by_opcode = {**protocol._ProtocolHandler.message_types_by_opcode, RawResult.opcode: RawResult}


def connect(address):
    host, port = address.split(":")
    session = Cluster([host], port=int(port), protocol_version=4, schema_metadata_enabled=False, control_connection_timeout=60).connect()
    session.default_timeout, session.default_fetch_size = 60, 100
    return session


def describe(session):
    tables = {}
    for c in session.execute("SELECT table_name, column_name, kind, position, clustering_order, type FROM system_schema.columns WHERE keyspace_name = %s", [keyspace]):
        if c.table_name in sys.argv[4:] or not sys.argv[4:]:
            tables.setdefault(c.table_name, []).append(tuple(c[1:]))
    return tables


def ttls(value):
    """Gives a TTL, or a list of them, as numbers. 0 is none."""
    if value is None or len(value) == 4:
        return [int32_unpack(value) if value else 0]
    found, rest = [], value[4:]
    while rest:
        size = max(int32_unpack(rest[:4]), 0)
        found.append(int32_unpack(rest[4:8]) if size else 0)
        rest = rest[4 + size:]
    return found


sessions = [connect(address) for address in sys.argv[1:3]]
tables, copies = map(describe, sessions)
assert tables and tables == copies, f"the definitions differ:\n{tables}\n{copies}"
for session in sessions:
    session.client_protocol_handler = RawHandler
    session.row_factory = lambda names, rows: rows
total = 0
for table, columns in tables.items():
    values = [protect_name(c[0]) for c in columns if c[1] in ("regular", "static")]
    exact = [protect_name(c[0]) for c in columns] + [f"WRITETIME({v})" for v in values]
    selected = exact + [f"TTL({v})" for v in values]
    ours, theirs = (list(s.execute(f"SELECT {', '.join(selected)} FROM {keyspace}.{protect_name(table)}")) for s in sessions)
    assert len(ours) == len(theirs), f"{table} has {len(ours)} and {len(theirs)} rows"
    for row, copy in zip(ours, theirs):
        for i, (a, b) in enumerate(zip(row, copy)):
            same = a == b if i < len(exact) else all(abs(x - y) < 30 for x, y in zip(ttls(a), ttls(b), strict=True))
            assert same, f"{table}: {selected[i]} is {a} and {b} in {row}"
    total += len(ours)
print(total)
