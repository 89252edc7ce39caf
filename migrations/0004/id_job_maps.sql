-- A row outlives its job, and may outlive its map. The view id_maps has those whose map exists.
CREATE TABLE IF NOT EXISTS id_job_maps (
  map_table VARCHAR(64) NOT NULL PRIMARY KEY,
  job_id BIGINT NOT NULL,
  -- The key. NULL if nothing but the map was left of its job when this table was made.
  table_schema VARCHAR(64) NULL,
  table_name VARCHAR(64) NULL,
  column_name VARCHAR(64) NULL,
  -- Whether the map existed at idmill's last look, which is first taken as its job ends.
  is_present BOOL NOT NULL DEFAULT FALSE,
  KEY job_id (job_id)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin
  COMMENT = 'idmill: the key and the job of each map'
