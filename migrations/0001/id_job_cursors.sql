CREATE TABLE IF NOT EXISTS id_job_cursors (
  job_id BIGINT NOT NULL,
  name VARCHAR(64) NOT NULL,
  position LONGTEXT NOT NULL,
  PRIMARY KEY (job_id, name),
  CONSTRAINT id_job_cursors_checkpoint
    FOREIGN KEY (job_id) REFERENCES id_job_checkpoints (job_id) ON DELETE CASCADE
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin
  COMMENT = 'idmill: positions within the phases of table jobs'
