SET sql_mode = 'ALLOW_INVALID_DATES', time_zone = '-03:30';
CREATE TABLE p (
  id INT PRIMARY KEY,
  f FLOAT, d DOUBLE, rounded FLOAT(7, 3), money DECIMAL(20, 5), bits BIT(10), y YEAR,
  day DATE, moment DATETIME(6), span TIME(3),
  changed TIMESTAMP(6) NOT NULL DEFAULT CURRENT_TIMESTAMP(6) ON UPDATE CURRENT_TIMESTAMP(6),
  wide VARCHAR(20) CHARACTER SET ucs2, emoji VARCHAR(20) CHARACTER SET utf8mb4, padded CHAR(5),
  mood ENUM('ok', 'bad') , tags SET('a', 'b'), body MEDIUMBLOB, doc JSON,
  place POINT NOT NULL /*!80003 SRID 0 */,
  twice DOUBLE AS (d * 2) STORED, short VARCHAR(2) CHARACTER SET utf8mb4 AS (LEFT(emoji, 2)) VIRTUAL,
  secret INT INVISIBLE,
  KEY (short), SPATIAL KEY (place), KEY backwards (moment DESC, day) COMMENT 'a, (b'
) ROW_FORMAT = COMPACT COMMENT = 'it''s a table';
INSERT INTO p (id, f, d, rounded, money, bits, y, day, moment, span, wide, emoji, padded, mood, tags, body, doc, place, secret)
SELECT n, n / 7, n / 7e0, n / 7, n / 7, n, IF(n, 2000 + n, 0), ELT(n MOD 3 + 1, '0000-00-00', '2021-02-31', NULL),
       '0000-00-00 00:00:00', '-838:00:00.5', 'żółć ', '😀 ', 'a', ELT(n MOD 3 + 1, 'ok', 'neither', NULL), n MOD 4,
       REPEAT(X'00FF', n * 999), '{"a": 1.0, "b": [1e2, 12345678901234567890]}', POINT(n, 0.1), n
FROM {numbers} WHERE n < 30;
