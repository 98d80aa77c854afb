"""Publishes one event with Confluent's Python client, then prints the topic's first two as JSON Lines.

usage: confluent.py BROKER REGISTRY_URL TOPIC SCHEMA
"""

import json
import sys

from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

broker, url, topic, schema = sys.argv[1:]
kafka = {"bootstrap.servers": broker, "enable.metrics.push": False}
context = SerializationContext(topic, MessageField.VALUE)

serialize = AvroSerializer(SchemaRegistryClient({"url": url}), schema)
producer = Producer(kafka)
producer.produce(topic, key="2", value=serialize({"id": 2, "name": "python"}, context))
if producer.flush(60):
    sys.exit("Kafka did not take the event")

deserialize = AvroDeserializer(SchemaRegistryClient({"url": url}))
consumer = Consumer({**kafka, "group.id": topic, "enable.auto.commit": False})
consumer.assign([TopicPartition(topic, 0, OFFSET_BEGINNING)])
for record in consumer.consume(2, timeout=60):
    print(json.dumps(deserialize(record.value(), context)))
consumer.close()
