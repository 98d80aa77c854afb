description: One event for each chat message
schema: chat.avsc
key: channel
partitions: 3
pii: [text]
partition_by: sent_at
