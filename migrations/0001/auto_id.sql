CREATE TABLE IF NOT EXISTS auto_id (
  id_name VARCHAR(64) NOT NULL PRIMARY KEY,
  id BIGINT NOT NULL DEFAULT 0
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_general_ci
  COMMENT = 'idmill: the last value of each counter'
