schema: visit.avsc
partitions: 1
partition_by: made_at
