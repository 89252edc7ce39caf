CREATE PROCEDURE id_wait(IN job_id BIGINT, IN timeout_seconds DOUBLE)
  READS SQL DATA
  COMMENT 'idmill: returns a job once it has ended or is ready'
BEGIN
  DECLARE job_state VARCHAR(16) CHARACTER SET utf8mb4;
  DECLARE has_command BOOL;
  DECLARE age, pause DOUBLE;
  DECLARE waited DOUBLE DEFAULT 0;
  DECLARE message VARCHAR(128) CHARACTER SET utf8mb4;
  DECLARE was_autocommit BOOL DEFAULT @@autocommit;

  -- Inside a transaction the daemon cannot see the caller's job, nor the caller its result.
  BEGIN
    DECLARE EXIT HANDLER FOR 1568
      SIGNAL SQLSTATE '45000'
        SET MESSAGE_TEXT = 'idmill: id_wait cannot run inside a transaction; commit first';
    SET TRANSACTION READ WRITE;
  END;
  IF timeout_seconds IS NULL OR timeout_seconds < 0 THEN
    SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'idmill: timeout_seconds must be 0 or more';
  END IF;

  BEGIN
    DECLARE EXIT HANDLER FOR SQLEXCEPTION
    BEGIN
      SET autocommit = was_autocommit;
      RESIGNAL;
    END;
    -- Each poll needs a new snapshot.
    SET autocommit = 1;
    polling: LOOP
      SELECT MAX(CONCAT(j.state)),
             MAX(j.command IS NOT NULL OR (j.state = 'ready' AND j.cutover_requested_at IS NOT NULL)),
             COALESCE(MAX(TIMESTAMPDIFF(MICROSECOND, j.created_at, NOW(6))), 0) / 1e6
        INTO job_state, has_command, age
        FROM id_jobs j WHERE j.id = job_id;
      IF job_state IS NULL THEN
        SET message = CONCAT('idmill: there is no job ', COALESCE(job_id, 'NULL'));
        SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = message;
      END IF;
      -- A job with a command in hand (retry, cutover) is about to move on.
      IF job_state IN ('done', 'cancelled')
         OR (job_state IN ('failed', 'ready') AND NOT has_command) THEN
        LEAVE polling;
      END IF;
      -- The part of the job's age that was not spent pausing shows how busy the server is, and
      -- polls must leave the processor to the daemon. Only the pauses count towards the time-out,
      -- so that a step of the clock cannot move it.
      SET pause = LEAST(GREATEST(waited / 8, age - waited), 0.05, timeout_seconds - waited);
      SET pause = GREATEST(pause, 0.001);
      IF waited >= timeout_seconds OR SLEEP(pause) THEN
        SET message = CONCAT('idmill: timed out; job ', job_id, ' is still ', job_state,
                             IF(job_state = 'pending', ' (is `idmill run` running?)', ''));
        SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = message;
      END IF;
      SET waited = waited + pause;
    END LOOP;
    SELECT * FROM id_jobs j WHERE j.id = job_id;
    SET autocommit = was_autocommit;
  END;
END
