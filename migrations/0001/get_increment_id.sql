CREATE PROCEDURE get_increment_id(
  IN name TEXT CHARACTER SET utf8mb4, IN start_value BIGINT, OUT id BIGINT)
  MODIFIES SQL DATA
  COMMENT 'idmill: the next value of a counter; a new counter begins at start_value'
BEGIN
  CALL idmill_take_counter(name, start_value, 1, id);
END
