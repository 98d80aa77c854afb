strategy: merge
merge_key: member_id
export: {key: member_id}
query: |
  SELECT o.member_id, m.language, SUM(o.price) AS total, COUNT(*) AS orders
  FROM core.orders o JOIN core.members m ON m.id = o.member_id
  WHERE m.active
  GROUP BY o.member_id, m.language
