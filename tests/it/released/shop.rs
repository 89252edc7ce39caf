//! The application whose tables the recorded rekeys work on.
//!
//! The tests' writes also meet the tables of old fixtures, so [`TABLES`] may only grow.

/// Cascades reach `customer` from `region` by way of `shop`, which they only pass through. The
/// triggers of `orders` fire against the order of their names, and its counter is above its rows.
pub const TABLES: &[&str] = &[
    "CREATE TABLE region (id INT PRIMARY KEY);
     CREATE TABLE shop (code CHAR(4) PRIMARY KEY, region_id INT NOT NULL, note TEXT,
       FOREIGN KEY (region_id) REFERENCES region (id) ON DELETE CASCADE);
     CREATE TABLE customer (
       id INT AUTO_INCREMENT PRIMARY KEY, shop CHAR(4) NOT NULL, referrer_id INT NULL,
       name VARCHAR(40) NOT NULL UNIQUE, score FLOAT NULL, notes JSON NULL,
       CONSTRAINT named CHECK (CHAR_LENGTH(name) > 0),
       FOREIGN KEY (shop) REFERENCES shop (code) ON DELETE CASCADE ON UPDATE CASCADE,
       FOREIGN KEY (referrer_id) REFERENCES customer (id) ON DELETE SET NULL);
     CREATE TABLE orders (
       id INT AUTO_INCREMENT PRIMARY KEY, customer_id INT NULL, total INT NOT NULL DEFAULT 0,
       CONSTRAINT whose FOREIGN KEY (customer_id) REFERENCES customer (id) ON DELETE CASCADE);
     CREATE TABLE item (id INT PRIMARY KEY, order_id INT NOT NULL,
       FOREIGN KEY (order_id) REFERENCES orders (id) ON DELETE CASCADE);
     CREATE TABLE favourite (customer_id INT, product VARCHAR(10), PRIMARY KEY (customer_id, product),
       FOREIGN KEY (customer_id) REFERENCES customer (id) ON DELETE CASCADE);
     CREATE TABLE audit (id INT PRIMARY KEY, customer_id INT NOT NULL);
     CREATE VIEW spending AS SELECT c.name, o.total FROM customer c JOIN orders o ON o.customer_id = c.id;
     INSERT INTO region SELECT n + 1 FROM {numbers} WHERE n < 4;
     INSERT INTO shop SELECT CONCAT('s', n), n MOD 4 + 1, 'note' FROM {numbers} WHERE n < 8;
     INSERT INTO customer
       SELECT n + 1, CONCAT('s', n MOD 8), NULLIF((n + 1) DIV 2, 0), CONCAT('name', n + 1), 1.5, '[1.0]'
       FROM {numbers} WHERE n < 24 ORDER BY n;
     INSERT INTO orders SELECT n + 1, n MOD 24 + 1, n FROM {numbers} WHERE n < 48;
     INSERT INTO item SELECT n, n + 1 FROM {numbers} WHERE n < 12;
     INSERT INTO favourite SELECT n DIV 2 + 1, CONCAT('p', n MOD 2) FROM {numbers} WHERE n < 24;
     INSERT INTO audit VALUES (1, 0), (2, 1), (3, 2), (4, 3), (5, 9999);
     ALTER TABLE orders AUTO_INCREMENT = 500",
    "CREATE TRIGGER double_total BEFORE INSERT ON orders FOR EACH ROW SET NEW.total = NEW.total * 2",
    "SET sql_mode = 'PIPES_AS_CONCAT'",
    "CREATE TRIGGER append_digit BEFORE INSERT ON orders FOR EACH ROW SET NEW.total = NEW.total || '1'",
];

pub const MAPPED: &[&str] = &[
    "customer.id",
    "customer.referrer_id",
    "orders.customer_id",
    "favourite.customer_id",
    "audit.customer_id",
];

/// What the application wrote while the release had the rekey in hand.
pub const WRITES_BEFORE: &str = "
    INSERT INTO customer (shop, referrer_id, name) VALUES ('s0', 1, 'before');
    INSERT INTO orders (customer_id, total) VALUES (LAST_INSERT_ID(), 7);
    UPDATE customer SET name = 'O''Neil', score = 2.5 WHERE id = 1;
    UPDATE favourite SET product = 'moved' WHERE customer_id = 2 AND product = 'p0';
    UPDATE shop SET code = 'old' WHERE code = 's1';
    DELETE FROM customer WHERE id = 3;
    DELETE FROM region WHERE id = 4";

/// What it writes after the upgrade, through the release's triggers.
pub const WRITES_AFTER: &str = "
    INSERT INTO customer (shop, referrer_id, name) VALUES ('s0', 2, 'after');
    INSERT INTO favourite VALUES (LAST_INSERT_ID(), 'new');
    INSERT INTO audit VALUES (6, 0), (7, 5);
    UPDATE orders SET total = -1, customer_id = 5 WHERE id = 1;
    UPDATE shop SET code = 'new' WHERE code = 's4';
    DELETE FROM customer WHERE id = 9;
    DELETE FROM region WHERE id = 3";

/// Names no customer, so it suits a rekeyed schema too. It shows the counter and triggers of `orders`.
pub const NEW_ORDER: &str = "INSERT INTO orders (total) VALUES (4)";
