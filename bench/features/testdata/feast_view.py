"""Gives Feast a view of 20 features for so many entities, with the values that the benchmark's model has."""

import sys

import numpy
import pandas
from feast import Entity, FeatureStore, FeatureView, Field, FileSource, ValueType, types

ids = numpy.arange(1, int(sys.argv[1]) + 1)
features = {f"f{i}": ids / (i + 2) for i in range(20)}
pandas.DataFrame({"id": ids, "event_timestamp": pandas.Timestamp("2025-01-01", tz="UTC"), **features}).to_parquet("wide.parquet")
entity = Entity(name="id", value_type=ValueType.INT64)
view = FeatureView(
    name="wide",
    entities=[entity],
    schema=[Field(name=name, dtype=types.Float64) for name in features],
    source=FileSource(path="wide.parquet", timestamp_field="event_timestamp"),
)
FeatureStore(".").apply([entity, view])
