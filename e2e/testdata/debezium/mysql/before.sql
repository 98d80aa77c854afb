CREATE TABLE items (
  id int PRIMARY KEY, n bigint NOT NULL, flag bit(1), small tinyint unsigned, huge bigint unsigned, ratio float, exact double,
  price decimal(12, 2), name varchar(20), latin varchar(20) CHARACTER SET latin1, mood enum('low', 'high'), tags set('a', 'b'), born year,
  day date, span time(6), seen datetime(3), local datetime(6), at timestamp(6) NULL, body text, bytes blob, doc json
);
INSERT INTO items (id, n) VALUES (1, 0);
INSERT INTO items VALUES (2, -9223372036854775808, 1, 255, 18446744073709551615, 0.1, 1e300, -1234567890.05, 'é€😀', 'é€', 'high', 'a,b', 1999,
  '1969-12-31', '-838:59:58.5', '1969-12-31 12:00:00.5', '9999-12-31 23:59:59.999999', '2026-03-01 10:00:00.000001+02:00', 'short', x'00ff', '"é"');
