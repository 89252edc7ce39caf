-- A table job works from this row alone, so later edits to its row in id_jobs change nothing.
CREATE TABLE IF NOT EXISTS id_job_checkpoints (
  job_id BIGINT NOT NULL PRIMARY KEY,
  -- gated: writers may be shut out. irreversible: past the point of no return.
  stage ENUM('working', 'gated', 'irreversible', 'undoing', 'ended') NOT NULL,
  phase VARCHAR(32) NOT NULL,
  waiting_for TEXT NULL,
  plan LONGTEXT NULL,
  -- While undoing: why the job failed, or NULL if it was cancelled.
  failure LONGTEXT NULL,
  KEY stage (stage),
  CONSTRAINT id_jobs_run_idmill_job_clean_before_deleting
    FOREIGN KEY (job_id) REFERENCES id_jobs (id)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin
  COMMENT = 'idmill: how far each table job has come'
