- name: a new locale or a delete ends a span, and other updates do not
  model: core.user_locales
  given:
    shop.users_history:
      - {_sequence: 1, _op: r, _committed_at: 2026-01-01, id: u1, locale: en-US}
      - {_sequence: 1, _op: r, _committed_at: 2026-01-01, id: u2, locale: pt-BR}
      - {_sequence: 2, _op: u, _committed_at: 2026-01-02, id: u1, locale: en-US, email: new@example.com}
      - {_sequence: 3, _op: u, _committed_at: 2026-01-03, id: u1, locale: de-DE}
      - {_sequence: 4, _op: d, _committed_at: 2026-01-04, id: u2}
      - {_sequence: 5, _op: c, _committed_at: 2026-01-05, id: u2, locale: pt-BR}
    core.user_truncates: []
  expect:
    - {user_id: u1, locale: en-US, valid_from: 2026-01-01, valid_to: 2026-01-03}
    - {user_id: u1, locale: de-DE, valid_from: 2026-01-03}
    - {user_id: u2, locale: pt-BR, valid_from: 2026-01-01, valid_to: 2026-01-04}
    - {user_id: u2, locale: pt-BR, valid_from: 2026-01-05}
- name: a user whom a new snapshot lacks is gone
  model: core.user_locales
  given:
    shop.users_history:
      - {_sequence: 1, _op: r, _committed_at: 2026-01-01, id: u1, locale: en-US}
      - {_sequence: 1, _op: r, _committed_at: 2026-01-01, id: u2, locale: pt-BR}
      - {_sequence: 2, _op: t, _committed_at: 2026-01-02}
      - {_sequence: 3, _op: r, _committed_at: 2026-01-02, id: u1, locale: en-US}
    core.user_truncates:
      - {_sequence: 2, _committed_at: 2026-01-02}
  expect:
    - {user_id: u1, locale: en-US, valid_from: 2026-01-01, valid_to: 2026-01-02}
    - {user_id: u1, locale: en-US, valid_from: 2026-01-02}
    - {user_id: u2, locale: pt-BR, valid_from: 2026-01-01, valid_to: 2026-01-02}
