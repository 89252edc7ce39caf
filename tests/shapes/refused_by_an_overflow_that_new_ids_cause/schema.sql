-- Its error names the largest BIGINT, and must not be taken for one of idmill's own.
CREATE TABLE p (id INT PRIMARY KEY, far BIGINT AS (9223372036854775807 - 1000 + id) STORED);
INSERT INTO p (id) VALUES (1), (2);
