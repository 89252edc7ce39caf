-- Follows the same rules as the daemon. The name is TEXT so that no caller has it cut short.
CREATE PROCEDURE idmill_take_counter(
  IN given_name TEXT CHARACTER SET utf8mb4, IN start_if_new BIGINT, IN size BIGINT,
  OUT first_id BIGINT)
  MODIFIES SQL DATA
  COMMENT 'idmill: internal; reserves counter values'
BEGIN
  -- ASCII compares with any adopted column through its index, whatever its collation.
  DECLARE counter VARCHAR(64) CHARACTER SET ascii;
  DECLARE spelling VARCHAR(255) CHARACTER SET ascii;
  DECLARE kind VARCHAR(16) CHARACTER SET ascii;
  DECLARE is_exact, is_new BOOL DEFAULT FALSE;
  DECLARE found_rows, halted_past BIGINT;
  DECLARE stored_id, start_value, step, max_value, next_id, last_id DECIMAL(50);

  CALL idmill_check_session();
  BEGIN
    DECLARE EXIT HANDLER FOR 1406
    BEGIN
      ROLLBACK AND NO CHAIN NO RELEASE;
      CALL idmill_fail(CONCAT('the name is too long for auto_id.id_name: ', counter));
    END;
    DECLARE EXIT HANDLER FOR 1264
    BEGIN
      ROLLBACK AND NO CHAIN NO RELEASE;
      CALL idmill_fail(CONCAT('exhausted: widen auto_id.id for counter ', counter));
    END;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION
    BEGIN
      ROLLBACK AND NO CHAIN NO RELEASE;
      RESIGNAL;
    END;
    SET given_name = RTRIM(given_name);
    IF given_name IS NULL OR LENGTH(given_name) NOT BETWEEN 1 AND 64
       OR LENGTH(given_name) <> CHAR_LENGTH(given_name) OR given_name REGEXP '[^A-Za-z0-9_.-]' THEN
      CALL idmill_fail('a counter name is 1 to 64 of A-Z a-z 0-9 _ . -');
    ELSEIF size IS NULL OR size < 1 THEN
      CALL idmill_fail(CONCAT('size is ', COALESCE(size, 'NULL'), ', and must be 1 or more'));
    END IF;
    SET counter = given_name;

    -- Looked for without a lock: first callers that each lock the same gap would deadlock.
    SELECT COALESCE(MAX(probe.is_exact), FALSE) INTO is_exact
      FROM (SELECT CONCAT(LEFT(a.id_name, 0), 'a') <> 'A ' AS is_exact FROM auto_id a LIMIT 1) probe;
    IF is_exact THEN
      SELECT COUNT(*), MAX(CONVERT(a.id_name USING ascii)) INTO found_rows, spelling FROM auto_id a
        WHERE LOWER(RTRIM(CONVERT(a.id_name USING ascii))) = counter;
    ELSE
      SELECT COUNT(*), counter INTO found_rows, spelling FROM auto_id a WHERE a.id_name = counter;
    END IF;
    IF found_rows > 1 THEN
      CALL idmill_fail(CONCAT('auto_id has several rows, case aside, for counter ', counter));
    END IF;

    -- A counter that is defined has had a row, and must not start again.
    IF found_rows = 0 THEN
      SET spelling = counter;
      SELECT COUNT(*) = 0 INTO is_new FROM id_generators g WHERE g.name = counter;
    END IF;

    START TRANSACTION;
    IF is_new THEN
      IF start_if_new IS NULL OR start_if_new < 1 THEN
        CALL idmill_fail('start_value must be 1 or more');
      END IF;
      INSERT INTO auto_id (id_name, id) VALUES (spelling, start_if_new - 1)
        ON DUPLICATE KEY UPDATE id_name = auto_id.id_name;
    END IF;
    SELECT MAX(a.id) INTO stored_id FROM auto_id a WHERE a.id_name = spelling FOR UPDATE;
    -- Read after the lock, since a definition commits together with its row.
    SELECT MAX(CONCAT(g.kind)), COALESCE(MAX(g.start_value), 1), COALESCE(MAX(g.step), 1),
           COALESCE(MAX(g.max_value), 9223372036854775807), MAX(g.halted_past)
      INTO kind, start_value, step, max_value, halted_past
      FROM id_generators g WHERE g.name = counter;

    IF kind <> 'counter' THEN
      CALL idmill_fail(CONCAT(counter, ' is a ', kind, ' generator, not a counter'));
    ELSEIF halted_past IS NOT NULL THEN
      CALL idmill_fail(CONCAT('stopped, as its state went backwards; run `idmill generator advance` on ',
                              counter));
    ELSEIF stored_id IS NULL THEN
      CALL idmill_fail(CONCAT('lost its row in auto_id; run `idmill generator advance` on ', counter));
    END IF;

    -- The least value above the stored one that is congruent to the start.
    SET next_id = stored_id + 1 + ((start_value - stored_id - 1) MOD step + step) MOD step;
    SET last_id = next_id + (size - 1) * step;
    IF last_id > max_value THEN
      CALL idmill_fail(CONCAT('exhausted: too few IDs are left in counter ', counter));
    END IF;
    -- The guard matters only on a table without row locks, or without its key.
    UPDATE auto_id a SET a.id = last_id WHERE a.id_name = spelling AND a.id = stored_id;
    IF ROW_COUNT() <> 1 THEN
      CALL idmill_fail('auto_id must be an InnoDB table with a unique key on id_name');
    END IF;
    COMMIT AND NO CHAIN NO RELEASE;
  END;
  SET first_id = next_id;
END
