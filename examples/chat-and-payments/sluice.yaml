sources:
  shop:
    url: ${SHOP_URL}
    tables: [users, payments]
    history: [users]
    pii: [users.email]
messages: {partitions: 8}
