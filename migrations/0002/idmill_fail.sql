-- As INVOKER it runs as the definer of the procedure that calls it, so the account that upgrades
-- need not be kept.
CREATE PROCEDURE idmill_fail(IN reason TEXT CHARACTER SET utf8mb4)
  SQL SECURITY INVOKER
  COMMENT 'idmill: internal; raises an error (version 2)'
BEGIN
  -- MySQL refuses a longer message.
  DECLARE message VARCHAR(128) CHARACTER SET utf8mb4 DEFAULT LEFT(CONCAT('idmill: ', reason), 128);
  SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = message;
END
