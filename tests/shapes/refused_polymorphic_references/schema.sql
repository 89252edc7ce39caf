CREATE TABLE orders (id INT PRIMARY KEY);
INSERT INTO orders VALUES (1);
CREATE TABLE comment (id INT PRIMARY KEY, subject_type VARCHAR(20), subject_id INT);
INSERT INTO comment VALUES (1, 'order', 1), (2, 'photo', 1);
CREATE TABLE log (id INT PRIMARY KEY, content_type_id INT, object_id INT);
CREATE TABLE vote (id INT PRIMARY KEY, targetKind ENUM('order', 'photo'), targetId INT);
CREATE TABLE tag (id INT PRIMARY KEY, type TINYINT, ref_id INT);
CREATE TABLE note (id INT PRIMARY KEY, order_type VARCHAR(20), order_id INT);
