CREATE TABLE p (id INT PRIMARY KEY, email VARCHAR(20), UNIQUE KEY (email));
INSERT INTO p SELECT a.n * 1000 + b.n, CONCAT('e', a.n * 1000 + b.n) FROM {numbers} a, {numbers} b WHERE a.n < 2 AND b.n < 600;
