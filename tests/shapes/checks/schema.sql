CREATE TABLE p (id INT PRIMARY KEY, v INT CHECK (v >= 0), w VARCHAR(9),
  CONSTRAINT `positive key` CHECK (id > 0), CHECK (w <> 'a,b)'));
CREATE TABLE c (id INT PRIMARY KEY, p_id INT, q INT, CONSTRAINT small CHECK (q < 100) /*!80016 NOT ENFORCED */,
  FOREIGN KEY (p_id) REFERENCES p (id));
INSERT INTO p SELECT n + 1, n, 'w' FROM {numbers} WHERE n < 30;
INSERT INTO c SELECT id, id, v FROM p;
