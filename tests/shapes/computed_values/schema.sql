-- Every 20 minutes through a night on which New York repeats an hour.
SET time_zone = '+00:00', sql_mode = '';
CREATE TABLE instants (n INT PRIMARY KEY, at TIMESTAMP(3) NULL);
INSERT INTO instants SELECT n + 1, '2021-11-07 02:00:00.5' + INTERVAL n * 20 MINUTE FROM {numbers} WHERE n < 30;
SET time_zone = DEFAULT;

CREATE TABLE p (
  id INT PRIMARY KEY, at TIMESTAMP(3) NULL, active BOOL NOT NULL DEFAULT TRUE,
  day DATE AS (DATE(at)) VIRTUAL, hour INT AS (HOUR(at)) STORED,
  noon INT AS (IF(active AND HOUR(at) = 9, MINUTE(at), NULL)) VIRTUAL,
  KEY by_day (day), UNIQUE KEY one_a_minute (noon) /*!80013 , KEY by_hour ((HOUR(at))), KEY by_parity ((id MOD 2)) */);
CREATE TABLE c (
  at TIMESTAMP(3) NOT NULL DEFAULT '2001-01-01', n INT, p_id INT, v INT, day DATE AS (DATE(at)) VIRTUAL,
  PRIMARY KEY (at, n), KEY by_day (day), FOREIGN KEY (p_id) REFERENCES p (id) ON DELETE CASCADE);
INSERT INTO p (id, at) SELECT n, at FROM instants;
INSERT INTO c (at, n, p_id, v) SELECT at, two.n, instants.n, instants.n FROM instants, {numbers} two WHERE two.n < 2;
