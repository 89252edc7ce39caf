CREATE PROCEDURE idmill_check_session()
  READS SQL DATA
  COMMENT 'idmill: internal; refuses a session in which an ID cannot be committed safely'
BEGIN
  DECLARE unused INT;
  DECLARE EXIT HANDLER FOR 1568
    CALL idmill_fail('cannot issue IDs inside a transaction; call this first, or on another connection');
  DECLARE EXIT HANDLER FOR 1100
    CALL idmill_fail('cannot issue IDs under LOCK TABLES; call this first, or on another connection');

  -- A definer with SUPER could write all the same, and the primary would issue those IDs again.
  IF CONCAT(@@global.read_only) NOT IN ('0', 'OFF') THEN
    CALL idmill_fail('this server is read-only; ask the primary for IDs');
  END IF;
  -- START TRANSACTION would commit the work of the caller, or release its table locks.
  SET TRANSACTION READ WRITE;
  SELECT COUNT(*) INTO unused FROM id_generators g WHERE g.name = '';
END
