description: Payments that went through and were not refunded
owner: billing
strategy: merge
merge_key: id
cluster_by: [user_id]
checks:
  - not_null: [user_id, amount]
  - name: amounts are positive
    sql: SELECT id, amount FROM core.payments WHERE amount <= 0
query: |
  SELECT id, user_id, amount, created_at AS paid_at
  FROM shop.payments
  WHERE status = 'paid'
