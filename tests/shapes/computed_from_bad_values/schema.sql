SET sql_mode = '';
CREATE TABLE p (
  id INT PRIMARY KEY, born DATETIME NOT NULL DEFAULT '0000-00-00 00:00:00', label VARCHAR(9), parts INT,
  due DATE AS (born + INTERVAL 1 DAY) STORED, days INT AS (TO_DAYS(born)) VIRTUAL,
  number INT AS (label + 0) STORED, short CHAR(2) AS (LEFT(label, 2)) STORED, share DECIMAL(9, 2) AS (1 / parts) STORED,
  KEY (days) /*!80013 , KEY ((parts / 7)), KEY ((DATE(FROM_UNIXTIME(parts / 7)))) */);
CREATE TABLE c (day DATE, p_id INT, label VARCHAR(20), parsed DATE AS (CAST(label AS DATE)) STORED,
  PRIMARY KEY (day), FOREIGN KEY (p_id) REFERENCES p (id));
INSERT INTO p (id, born, label, parts)
SELECT n, IF(n MOD 2, '2020-01-01', '0000-00-00'), CONCAT(n, 'th'), n MOD 3 FROM {numbers} WHERE n < 30;
SET sql_mode = 'ALLOW_INVALID_DATES';
INSERT INTO c (day, p_id) SELECT CONCAT(2000 + n, '-02-31'), n FROM {numbers} WHERE n < 30;
SET sql_mode = '';
INSERT INTO c (day, p_id, label) SELECT CONCAT(1990 + n, ELT(n MOD 3 + 1, '-00-01', '-12-00', '-01-31')), n, '2024-02-31' FROM {numbers} WHERE n < 30;
INSERT INTO c (day, p_id) VALUES ('0000-00-00', 1);
