use super::*;
use crate::rewrite::sql::{Rows, copy, verify};

#[test]
fn a_copy_takes_each_column_through_its_own_map() {
    let plan = sample::plan();
    let [_, orders, _] = members(&plan);
    assert_sql(
        copy::insert(&plan, Rows::Chunk(orders, &chunk(orders))),
        "INSERT INTO app.new_orders (id, customer_id)
         SELECT IF(s.id IS NULL, NULL, COALESCE(m0.new_id, (SELECT m0.new_id UNION ALL SELECT m0.new_id))),
                IF(s.customer_id IS NULL, NULL, COALESCE(m1.new_id, (SELECT m1.new_id UNION ALL SELECT m1.new_id)))
         FROM app.orders s FORCE INDEX (PRIMARY)
         LEFT JOIN own.sales m0 ON m0.old_id = s.id
         LEFT JOIN own.customers m1 ON m1.old_id = s.customer_id
         WHERE (s.id > 10) AND (s.id <= 20)",
    );
}

#[test]
fn a_replay_of_a_table_with_no_rewrites_joins_no_map() {
    let plan = sample::plan();
    let [.., region] = members(&plan);
    let dirty = batch(Stream::Dirty(region.id));
    assert_sql(
        copy::insert(&plan, Rows::Logged(region, &dirty)),
        "INSERT INTO app.new_region (id, country_id) SELECT s.id, s.country_id
         FROM <batch of 12> b STRAIGHT_JOIN app.region s ON s.id = b.v0 WHERE TRUE",
    );
}

#[test]
fn a_row_leaves_its_shadow_by_its_new_key_and_the_original_is_not_joined() {
    let plan = sample::plan();
    let [_, orders, _] = members(&plan);
    let dirty = batch(Stream::Dirty(orders.id));
    assert_sql(
        copy::evict(&plan, orders, &dirty),
        "DELETE d FROM <batch of 8> b LEFT JOIN own.sales f0 ON f0.old_id = b.v0
         STRAIGHT_JOIN app.new_orders d ON d.id = f0.new_id",
    );
    assert_sql(
        copy::clear_suspects(&plan, orders, &dirty),
        "DELETE x FROM own.work x FORCE INDEX (stream) STRAIGHT_JOIN <batch of 8> b ON x.v0 = b.v0
         WHERE x.stream = 9",
    );
}

#[test]
fn a_row_differs_if_it_has_no_shadow_row_or_any_column_is_wrong() {
    let plan = sample::plan();
    let [customer, ..] = members(&plan);
    let chunk = chunk(customer);
    let differs =
        "((d.id IS NOT NULL AND IF(s.id IS NULL, d.id IS NULL, (d.id = m0.new_id) IS TRUE)
                     AND s.region_id <=> d.region_id) IS NOT TRUE)";
    let pairs = "FROM app.customer s FORCE INDEX (PRIMARY) LEFT JOIN own.customers m0 ON m0.old_id = s.id
                 LEFT JOIN app.new_customer d ON d.id = m0.new_id WHERE (s.id > 10) AND (s.id <= 20)";
    assert_sql(
        verify::compare(&plan, Rows::Chunk(customer, &chunk), false),
        &format!(
            "SELECT COALESCE(SUM(d.id IS NOT NULL), 0), COALESCE(SUM({differs}), 0), NULL {pairs}"
        ),
    );
    for (list, only) in [(None, ""), (Some(&[11, 17][..]), " AND s.id IN (11,17)")] {
        assert_sql(
            verify::suspect_differing(&plan, Rows::Chunk(customer, &chunk), list),
            &format!(
                "INSERT INTO own.work (stream, v0) SELECT 5, s.id {pairs}{only} AND {differs}"
            ),
        );
    }
}

#[test]
fn a_list_that_is_cut_short_anywhere_is_not_used() {
    let list = "-3,120,120,18446744073709551615,";
    let whole = vec![-3, 120, 120, u64::MAX.into()];
    assert_eq!(verify::whole_list(list, 4), Some(whole));
    for length in 0..list.len() {
        assert_eq!(verify::whole_list(&list[..length], 4), None, "{length}");
    }
}

#[test]
fn a_computed_column_is_compared_apart_and_under_the_applications_settings() {
    let mut stored = sample::stored();
    let region = &mut stored["members"][2];
    region["evaluation"] = json!({ "time_zone": "+08:00", "sql_mode": "" });
    region["compared"][1]["expression"] = json!("`id` + 1");
    let plan: Plan = serde_json::from_value(stored).unwrap();
    let [.., region] = members(&plan);
    let suspects = batch(Stream::Suspect(region.id));
    let [(failure, select)] = &verify::find_miscomputed(&plan, Rows::Logged(region, &suspects))[..]
    else {
        panic!("one part is computed");
    };
    assert!(
        failure
            .message
            .starts_with("the column country_id of app.region")
    );
    assert_sql(
        select,
        "SET time_zone = '+08:00', sql_mode = '';
         SELECT 1 FROM <batch of 13> b STRAIGHT_JOIN app.region s ON s.id = b.v0
         LEFT JOIN app.new_region d ON d.id = s.id
         WHERE TRUE AND d.id IS NOT NULL AND s.id <=> d.id AND (NOT (s.country_id <=> d.country_id)) LIMIT 1;
         SET time_zone = '+00:00', sql_mode = @idmill_mode",
    );
}

#[test]
fn suspects_are_named_by_their_old_keys() {
    let plan = sample::plan();
    let [_, orders, _] = members(&plan);
    assert_sql(
        verify::suspect_surplus(&plan, orders),
        "INSERT INTO own.work (stream, v0) SELECT 9, r0.old_id
         FROM app.new_orders d LEFT JOIN own.sales r0 ON r0.new_id = d.id
         LEFT JOIN app.orders s ON s.id = r0.old_id WHERE s.id <=> NULL",
    );
    assert_sql(
        verify::absent_suspects(&plan, orders),
        "SELECT b.seq FROM own.work b LEFT JOIN own.sales f0 ON f0.old_id = b.v0
         WHERE b.stream = 9 AND b.v0 IS NOT NULL
           AND NOT EXISTS (SELECT 1 FROM app.orders s WHERE s.id = b.v0)
           AND NOT EXISTS (SELECT 1 FROM app.new_orders d WHERE d.id = f0.new_id)",
    );
    assert_sql(
        verify::show_keys(&plan, orders, &batch(Stream::Suspect(orders.id))),
        "SELECT CONCAT_WS(', ', COALESCE(CONCAT(b.v0 + 0), 'unknown')) FROM <batch of 9> b LIMIT 5",
    );
    assert_sql(
        verify::suspect_range(&plan),
        "SELECT MIN(seq), MAX(seq) FROM own.work FORCE INDEX (stream) WHERE stream IN (5, 9, 13)",
    );
}
