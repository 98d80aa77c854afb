sources:
  shop:
    url: ${SHOP_URL}
    tables: [users, payments]
    pii: [users.email]
