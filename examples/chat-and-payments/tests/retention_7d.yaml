name: only the seventh day counts
model: derived.retention_7d
given:
  shop.users:
    - {id: u1, created_at: 2026-01-01 09:00:00}
    - {id: u2, created_at: 2026-01-01 23:00:00}
    - {id: u3, created_at: 2026-01-02 12:00:00}
  core.active_days:
    - {user_id: u1, day: 2026-01-08}
    - {user_id: u2, day: 2026-01-07}
    - {user_id: u3, day: 2026-01-08}
expect:
  - {cohort: 2026-01-01, users: 2, retained: 1, retention: 0.5}
  - {cohort: 2026-01-02, users: 1, retained: 0, retention: 0}
