name: thirty idle minutes end a visit
model: derived.visits
given:
  events.chat:
    - {user_id: u1, sent_at: 2026-01-05 10:00:00}
    - {user_id: u1, sent_at: 2026-01-05 10:00:00}
    - {user_id: u1, sent_at: 2026-01-05 10:29:59}
    - {user_id: u2, sent_at: 2026-01-05 10:45:00}
    - {user_id: u1, sent_at: 2026-01-05 10:59:59}
expect:
  - {user_id: u1, started_at: 2026-01-05 10:00:00, ended_at: 2026-01-05 10:29:59, messages: 3}
  - {user_id: u1, started_at: 2026-01-05 10:59:59, ended_at: 2026-01-05 10:59:59, messages: 1}
  - {user_id: u2, started_at: 2026-01-05 10:45:00, ended_at: 2026-01-05 10:45:00, messages: 1}
