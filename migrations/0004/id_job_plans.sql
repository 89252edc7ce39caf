-- What a revert needs, kept for as long as the map: the rekey that made it, and the jobs that then used it.
CREATE TABLE IF NOT EXISTS id_job_plans (
  map_table VARCHAR(64) NOT NULL,
  job_id BIGINT NOT NULL,
  kind VARCHAR(16) NOT NULL,
  plan LONGTEXT NOT NULL,
  PRIMARY KEY (map_table, job_id),
  KEY job_id (job_id)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin
  COMMENT = 'idmill: the plans of the jobs that have cut over through each map'
