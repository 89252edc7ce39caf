-- MariaDB has no NOT NULL generated columns.
CREATE TABLE p (id INT PRIMARY KEY, qty INT NOT NULL, total INT AS (qty * 2) STORED /*!80000 NOT NULL */);
CREATE TABLE c (id INT PRIMARY KEY, p_id INT, doc JSON AS (JSON_ARRAY(id)) VIRTUAL /*!80000 NOT NULL */,
  day DATE AS (DATE('2020-01-01')) STORED /*!80000 NOT NULL */, FOREIGN KEY (p_id) REFERENCES p (id));
INSERT INTO p (id, qty) SELECT n, n FROM {numbers} WHERE n < 30;
INSERT INTO c (id, p_id) SELECT id, id FROM p;
