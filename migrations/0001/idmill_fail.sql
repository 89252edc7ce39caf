CREATE PROCEDURE idmill_fail(IN reason TEXT CHARACTER SET utf8mb4)
  COMMENT 'idmill: internal; raises an error'
BEGIN
  -- MySQL refuses a longer message.
  DECLARE message VARCHAR(128) CHARACTER SET utf8mb4 DEFAULT LEFT(CONCAT('idmill: ', reason), 128);
  SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = message;
END
