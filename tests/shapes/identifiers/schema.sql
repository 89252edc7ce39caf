CREATE TABLE `a.b ``c'; DROP TABLE é --` (`select``,)
x` INT PRIMARY KEY, `s` INT, `d` INT, `v0` INT, `100%?` INT, KEY `k``,(` (`100%?`));
CREATE TABLE xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx (`seq` INT PRIMARY KEY, `old_id` INT, `back\slash` INT,
  CONSTRAINT `fk'"``` FOREIGN KEY (`old_id`) REFERENCES `a.b ``c'; DROP TABLE é --` (`select``,)
x`) ON DELETE CASCADE);
CREATE TABLE `表` (`depth` INT PRIMARY KEY, `列` INT, CONSTRAINT `键` FOREIGN KEY (`列`) REFERENCES xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx (`seq`) ON DELETE CASCADE);
INSERT INTO `a.b ``c'; DROP TABLE é --` SELECT n, n, n, n, n FROM {numbers} WHERE n < 30;
INSERT INTO xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx SELECT n, n, n FROM {numbers} WHERE n < 30;
INSERT INTO `表` VALUES (1, 1), (2, 2);
