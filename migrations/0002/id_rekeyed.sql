-- With version 1 of the schema, the first rekey that ended may have created this very table.
CREATE TABLE IF NOT EXISTS id_rekeyed (
  table_schema VARCHAR(64) NOT NULL,
  table_name VARCHAR(64) NOT NULL,
  column_name VARCHAR(64) NOT NULL,
  job_id BIGINT NOT NULL,
  PRIMARY KEY (table_schema, table_name, column_name)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin
  COMMENT = 'idmill: the columns whose IDs a rekey has replaced'
