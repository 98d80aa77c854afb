description: What each user has spent in all
owner: billing
strategy: merge
merge_key: user_id
export:
  key: user_id
query: |
  SELECT u.id AS user_id, u.locale, SUM(p.amount) AS total_spent, COUNT(*) AS payments
  FROM shop.users u
  JOIN core.payments p ON p.user_id = u.id
  GROUP BY u.id, u.locale
