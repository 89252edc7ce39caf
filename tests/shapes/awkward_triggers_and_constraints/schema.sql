CREATE TABLE p (id INT AUTO_INCREMENT PRIMARY KEY, v INT);
INSERT INTO p SELECT n + 1, n FROM {numbers} WHERE n < 30;

CREATE TABLE books (u INT, id INT AUTO_INCREMENT, p_id INT, PRIMARY KEY (u, id), UNIQUE KEY (id),
  CONSTRAINT books_ibfk_with_a_name_that_is_nearly_as_long_as_is_allowed FOREIGN KEY (p_id) REFERENCES p (id));
CREATE TABLE plain (id INT PRIMARY KEY, p_id INT);
CREATE TRIGGER spread_out BEFORE INSERT ON plain for
  each	row SET NEW.id = NEW.id + 1;
RENAME TABLE plain TO größe;
INSERT INTO books SELECT 1, id, id FROM p;
