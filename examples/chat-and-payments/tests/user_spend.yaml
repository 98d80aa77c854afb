name: users who never paid have no row
model: derived.user_spend
given:
  shop.users:
    - {id: u1, locale: en-US}
    - {id: u2, locale: pt-BR}
  core.payments:
    - {user_id: u1, amount: 9.99}
    - {user_id: u1, amount: 2.50}
expect:
  - {user_id: u1, locale: en-US, total_spent: 12.49, payments: 2}
