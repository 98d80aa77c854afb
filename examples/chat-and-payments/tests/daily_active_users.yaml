name: a user counts once, and midnight belongs to the next day
model: derived.daily_active_users
window_end: 2026-01-06
given:
  events.chat:
    - {user_id: u1, sent_at: 2026-01-05 00:00:00}
    - {user_id: u1, sent_at: 2026-01-05 18:00:00}
    - {user_id: u2, sent_at: 2026-01-05 23:59:59}
    - {user_id: u3, sent_at: 2026-01-06 00:00:00}
expect:
  - {day: 2026-01-05, active_users: 2}
