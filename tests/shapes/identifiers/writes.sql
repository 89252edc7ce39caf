DELETE FROM `a.b ``c'; DROP TABLE é --` WHERE s = 2;
