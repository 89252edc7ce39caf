CREATE PROCEDURE take_increment_segment(
  IN name TEXT CHARACTER SET utf8mb4, IN size BIGINT, OUT first_id BIGINT)
  MODIFIES SQL DATA
  COMMENT 'idmill: a block of counter values; a new counter begins at 1'
BEGIN
  CALL idmill_take_counter(name, 1, size, first_id);
END
