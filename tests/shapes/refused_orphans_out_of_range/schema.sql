CREATE TABLE p (id BIGINT UNSIGNED PRIMARY KEY);
INSERT INTO p SELECT n + 1 FROM {numbers} WHERE n < 30;

CREATE TABLE c (id INT PRIMARY KEY, p_id INT);
CREATE TABLE tag (id INT PRIMARY KEY, p_id BIGINT UNSIGNED);
-- Orphans that can be kept come first, and must not hide the others.
INSERT INTO c SELECT n, n FROM {numbers} WHERE n < 50;
INSERT INTO c VALUES (100, -1);
INSERT INTO tag VALUES (1, 1), (2, 0), (3, 18446744073709551615);
