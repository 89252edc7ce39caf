CREATE TABLE orders (id INT PRIMARY KEY);
CREATE TABLE comment (id INT PRIMARY KEY, subject_type VARCHAR(20), subject_id INT);
CREATE TABLE payment (id INT PRIMARY KEY, type VARCHAR(20), card_type VARCHAR(20), order_id INT);
CREATE TABLE line (id INT PRIMARY KEY, order_type VARCHAR(20), order_id INT, FOREIGN KEY (order_id) REFERENCES orders (id));
INSERT INTO orders VALUES (1), (2);
INSERT INTO comment VALUES (1, 'order', 1), (2, 'rush order', 2);
INSERT INTO payment VALUES (1, 'card', 'debit', 1);
INSERT INTO line VALUES (1, 'retail', 2);
