"""Reads every type from the URL in the first argument, with the token in the second, through Google's client."""

import datetime as dt
import math
import sys
from decimal import Decimal

from dateutil.relativedelta import relativedelta
from google.api_core import exceptions
from google.auth.credentials import AnonymousCredentials
from google.cloud import bigquery
from google.oauth2.credentials import Credentials

url, token = sys.argv[1:]
client = bigquery.Client("any", credentials=Credentials(token), client_options={"api_endpoint": url})

WANT = {
    "b": True,
    "i": 9223372036854775807,
    "f": 0.1 + 0.2,
    "n": Decimal("99999999999999999999999999999.999999999"),
    "bn": Decimal("0.00000000000000000000000000000000000001"),
    "s": 'é"\n',
    "y": b"\x00\xff",
    "d": dt.date(1, 1, 1),
    "t": dt.time(23, 59, 59, 400000),
    "dt": dt.datetime(9999, 12, 31, 23, 59, 59, 999999),
    "ts": dt.datetime(1969, 12, 31, 23, 59, 59, 1, tzinfo=dt.UTC),
    "iv": relativedelta(years=1, months=2, days=-3, hours=4, minutes=5, seconds=6, microseconds=7),
    "j": {"a": [1, None]},
    "a": [1, 2],
    "r": [{"at": dt.datetime(9999, 12, 31, 23, 59, 59, 999999, tzinfo=dt.UTC), "tags": ["x"]}],
    "nothing": None,
}
QUERY = "SELECT * FROM core.types ORDER BY id"


def refused(kind, call):
    try:
        call()
    except kind as error:
        return str(error)
    raise AssertionError(f"no {kind.__name__}")


for rows in (client.query(QUERY).result(page_size=70), client.query_and_wait(QUERY, page_size=70)):
    pages = [[dict(row) for row in page] for page in rows.pages]
    assert len(pages) == 9, len(pages)
    assert [row for page in pages for row in page] == [{"id": n, **WANT} for n in range(1, 601)], pages[0][0]
listed = sorted((dict(row) for row in client.list_rows("any.core.types", page_size=250)), key=lambda row: row["id"])
assert listed == [{"id": n, **WANT} for n in range(1, 601)]

frame = client.query(QUERY).result(page_size=250).to_dataframe(create_bqstorage_client=False)
assert list(frame["id"]) == list(range(1, 601))
for name in ("b", "i", "f", "n", "bn", "s", "y", "d", "t", "dt", "ts"):
    assert frame[name][599] == WANT[name], (name, frame[name][599])
assert list(frame["a"][599]) == [1, 2] and frame["r"][599][0]["at"] == WANT["r"][0]["at"] and frame["nothing"].isna().all()

odd = next(iter(client.query_and_wait("SELECT CAST('nan' AS FLOAT64), CAST('-inf' AS FLOAT64), '', ARRAY<INT64>[]")))
assert math.isnan(odd[0]) and odd.values()[1:] == (-math.inf, "", [])

parameters = [
    bigquery.ScalarQueryParameter("ts", "TIMESTAMP", WANT["ts"]),
    bigquery.ScalarQueryParameter("empty", "STRING", ""),
    bigquery.ScalarQueryParameter("missing", "STRING", None),
    bigquery.ScalarQueryParameter("y", "BYTES", WANT["y"]),
    bigquery.ArrayQueryParameter("ids", "INT64", [2, 3]),
    bigquery.StructQueryParameter("pair", bigquery.ScalarQueryParameter("f", "FLOAT64", 0.5)),
]
config = bigquery.QueryJobConfig(query_parameters=parameters, default_dataset="any.core")
text = "SELECT COUNT(*), @empty, @missing, @pair.f FROM few WHERE ts = @ts AND y = @y AND id IN UNNEST(@ids)"
assert next(iter(client.query(text, config))).values() == (2, "", None, 0.5)

dry = client.query("SELECT id FROM `any.core.few`", bigquery.QueryJobConfig(dry_run=True))
assert [f.name for f in dry.schema] == ["id"] and dry.referenced_tables[0].table_id == "types"
assert "[1:8]" in refused(exceptions.BadRequest, lambda: client.query("SELECT nope").result())
refused(exceptions.NotFound, lambda: client.query("SELECT 1 FROM core.nope").result())
refused(exceptions.NotFound, lambda: client.get_table("any.core.nope"))

slow = client.query("SELECT COUNTIF(a * b = c) FROM " + ", ".join(f"UNNEST(GENERATE_ARRAY(1, 99999)) {n}" for n in "abc"))
assert slow.cancel()
assert "cancelled" in refused(exceptions.GoogleAPICallError, slow.result)

assert "core" in [d.dataset_id for d in client.list_datasets(page_size=1)]
assert [(t.table_id, t.table_type) for t in client.list_tables("core", page_size=1)] == [("few", "VIEW"), ("types", "TABLE")]
table = client.get_table("any.core.types")
assert (table.num_rows, table.description, table.schema[-2].mode) == (600, "Every type", "REPEATED")
columns = client.query_and_wait("SELECT data_type FROM core.INFORMATION_SCHEMA.COLUMNS WHERE column_name = 'a'")
assert [row[0] for row in columns] == ["ARRAY<INT64>"] * 2

for text in ("DELETE FROM core.types WHERE TRUE", "CREATE TABLE core.x AS SELECT 1 AS n", "SELECT 1; DROP TABLE core.types"):
    refused(exceptions.BadRequest, lambda text=text: client.query(text).result())
for write in (
    lambda: client.query("SELECT 1 AS n", bigquery.QueryJobConfig(destination="any.core.x")),
    lambda: client.create_dataset("other"),
    lambda: client.delete_table("any.core.types"),
    lambda: client.insert_rows_json("any.core.types", [{"id": 0}]),
    lambda: client.load_table_from_json([{"id": 0}], "any.core.types"),
    lambda: client.copy_table("any.core.types", "any.core.x"),
):
    refused(exceptions.Forbidden, write)
assert client.get_table("any.core.types").num_rows == 600

stranger = bigquery.Client("any", credentials=AnonymousCredentials(), client_options={"api_endpoint": url})
refused(Exception, lambda: stranger.query_and_wait(QUERY))
