CREATE TABLE p (id INT AUTO_INCREMENT PRIMARY KEY, v INT);
INSERT INTO p SELECT n + 1, n FROM {numbers} WHERE n < 30;

CREATE TABLE by_enum (size ENUM('small', 'medium', 'large', '1'), n INT, p_id INT,
  PRIMARY KEY (size, n), FOREIGN KEY (p_id) REFERENCES p (id) ON DELETE CASCADE);
INSERT INTO by_enum SELECT n MOD 4 + 1, n, n MOD 30 + 1 FROM {numbers} WHERE n < 60;
CREATE TABLE by_binary (id BINARY(3) PRIMARY KEY, p_id INT, FOREIGN KEY (p_id) REFERENCES p (id) ON DELETE CASCADE);
INSERT INTO by_binary SELECT CHAR(n * 5), n MOD 30 + 1 FROM {numbers} WHERE n < 50;
CREATE TABLE by_varbinary (id VARBINARY(60) PRIMARY KEY, p_id INT, FOREIGN KEY (p_id) REFERENCES p (id));
INSERT INTO by_varbinary SELECT REPEAT(X'00', n), 1 FROM {numbers} WHERE n < 40;
CREATE TABLE by_ucs2 (id VARCHAR(9) CHARACTER SET ucs2 PRIMARY KEY, p_id INT, FOREIGN KEY (p_id) REFERENCES p (id));
INSERT INTO by_ucs2 SELECT CONCAT(IF(n MOD 2, "é'", 'Z\\'), n), 1 FROM {numbers} WHERE n < 40;
CREATE TABLE by_time (at TIMESTAMP(3) NOT NULL DEFAULT '2001-01-01', day DATE, amount DECIMAL(30, 10), p_id INT,
  PRIMARY KEY (at DESC, day, amount DESC), FOREIGN KEY (p_id) REFERENCES p (id));
INSERT INTO by_time SELECT '2021-11-07 05:30' + INTERVAL n DIV 9 HOUR, '2020-01-01' + INTERVAL n MOD 3 DAY, n / 7, 1
FROM {numbers} WHERE n < 50;
CREATE TABLE by_number (f FLOAT, flags BIT(9), tags SET('a', 'b'), p_id INT,
  PRIMARY KEY (f, flags, tags), FOREIGN KEY (p_id) REFERENCES p (id));
INSERT INTO by_number SELECT (n DIV 4) / 7, n MOD 2 * 256, n MOD 4, 1 FROM {numbers} WHERE n < 50;
CREATE TABLE by_prefix (id TEXT NOT NULL, p_id INT, PRIMARY KEY (id(10)), FOREIGN KEY (p_id) REFERENCES p (id));
INSERT INTO by_prefix SELECT CONCAT(n, REPEAT('x', 30)), 1 FROM {numbers} WHERE n < 30;
CREATE TABLE by_unique (code INT NOT NULL, p_id INT, UNIQUE KEY code (code), FOREIGN KEY (p_id) REFERENCES p (id));
INSERT INTO by_unique SELECT n, 1 FROM {numbers} WHERE n < 30;
