name: a lapsed spender has no row
model: derived.rolling_spend_30d
window_end: 2026-02-01
given:
  core.payments:
    - {user_id: u1, amount: 5.00, paid_at: 2026-01-01 23:59:59}
    - {user_id: u2, amount: 9.99, paid_at: 2026-01-02 00:00:00}
    - {user_id: u2, amount: 0.01, paid_at: 2026-01-31 12:00:00}
expect:
  - {user_id: u2, spent: 10}
