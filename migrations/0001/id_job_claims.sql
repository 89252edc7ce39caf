CREATE TABLE IF NOT EXISTS id_job_claims (
  table_schema VARCHAR(64) NOT NULL,
  table_name VARCHAR(64) NOT NULL,
  job_id BIGINT NOT NULL,
  PRIMARY KEY (table_schema, table_name),
  KEY job_id (job_id),
  CONSTRAINT id_job_claims_job FOREIGN KEY (job_id) REFERENCES id_jobs (id)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin
  COMMENT = 'idmill: the table job that holds each table'
