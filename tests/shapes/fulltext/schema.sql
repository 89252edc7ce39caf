CREATE TABLE p (id INT AUTO_INCREMENT PRIMARY KEY, title VARCHAR(40), body TEXT, FULLTEXT KEY (title), FULLTEXT KEY both_texts (title, body));
CREATE TABLE c (id INT PRIMARY KEY, p_id INT, remark TEXT, FULLTEXT KEY (remark), FOREIGN KEY (p_id) REFERENCES p (id));
INSERT INTO p SELECT n + 1, CONCAT('title', n), 'common words' FROM {numbers} WHERE n < 30;
INSERT INTO c SELECT id, id, title FROM p;
