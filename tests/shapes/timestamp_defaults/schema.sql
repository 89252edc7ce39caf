SET explicit_defaults_for_timestamp = ON, sql_mode = '';
CREATE TABLE p (id INT PRIMARY KEY, at TIMESTAMP NOT NULL, later TIMESTAMP NOT NULL, day DATE AS (DATE(at)) STORED,
  fixed TIMESTAMP NOT NULL DEFAULT '2021-11-07 01:30:00', KEY (at));
CREATE TABLE c (id INT PRIMARY KEY, p_id INT, at TIMESTAMP NOT NULL, FOREIGN KEY (p_id) REFERENCES p (id));
CREATE TABLE neighbour (id INT PRIMARY KEY, c_id INT, at TIMESTAMP NOT NULL, never TIMESTAMP NOT NULL DEFAULT 0,
  FOREIGN KEY (c_id) REFERENCES c (id));
INSERT INTO p (id, at, later) SELECT n, '2020-01-01', 0 FROM {numbers} WHERE n < 30;
INSERT INTO c SELECT id, id, at FROM p;
INSERT INTO neighbour (id, c_id, at) SELECT id, id, at FROM p;
