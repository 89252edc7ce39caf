CREATE OR REPLACE VIEW id_maps AS
SELECT m.job_id, m.table_schema, m.table_name, m.column_name, m.map_table
FROM id_job_maps m
WHERE 'idmill: the maps that exist (version 4)' <> ''
  AND EXISTS (SELECT 1 FROM information_schema.tables t
              WHERE CAST(t.table_schema AS BINARY) = CAST(m.map_schema AS BINARY)
                AND CAST(t.table_name AS BINARY) = CAST(m.map_table AS BINARY))
