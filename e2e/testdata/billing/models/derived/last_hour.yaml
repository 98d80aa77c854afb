description: Each member's orders in the last hour that had any
schema:
  - {name: member_id, type: STRING, mode: REQUIRED}
  - {name: total, type: FLOAT}
  - {name: last_at, type: TIMESTAMP}
strategy: merge
merge_key: member_id
schedule: "0 * * * *"
window: 1h
partition_by: last_at
cluster_by: [member_id]
query: |
  SELECT MAX(o.placed_at) AS last_at, SUM(o.price) AS total, o.member_id
  FROM core.orders o JOIN core.members m ON m.id = o.member_id
  WHERE m.active AND o.placed_at >= @window_start AND o.placed_at < @window_end
  GROUP BY o.member_id;
