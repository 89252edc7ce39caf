-- A view cannot read a table that a row names, so a ticket generator has no figures here.
CREATE OR REPLACE VIEW id_headroom AS
SELECT g.name, CONCAT(g.kind) AS kind, NULL AS ids_left,
       CAST(TIMESTAMPADD(SECOND, (g.epoch_ms + (1 << g.time_bits) - 1) DIV 1000, '1970-01-01')
            AS DATETIME) AS ends_at,
       g.halted_past
FROM id_generators g
WHERE g.kind <> 'counter' AND 'idmill: what each generator has left' <> ''
UNION ALL
SELECT COALESCE(g.name, CONVERT(a.id_name USING utf8mb4) COLLATE utf8mb4_general_ci), 'counter',
       -- Whole steps from the start up to the maximum, less those up to the stored value.
       GREATEST((COALESCE(g.max_value, 9223372036854775807) - COALESCE(g.start_value, 1))
                  DIV COALESCE(g.step, 1)
                - FLOOR((CAST(a.id AS DECIMAL(50, 20)) - COALESCE(g.start_value, 1))
                        / COALESCE(g.step, 1)), 0),
       NULL, g.halted_past
FROM auto_id a
LEFT JOIN id_generators g ON g.name = CONVERT(a.id_name USING utf8mb4) COLLATE utf8mb4_general_ci
WHERE g.kind IS NULL OR g.kind = 'counter'
