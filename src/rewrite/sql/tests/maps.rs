use super::*;
use crate::{
    ids::{Segment, Spacing},
    rewrite::sql::{
        Rows, clash,
        map::{self, Fresh, Logged},
        orphans,
    },
};

#[test]
fn a_map_is_filled_in_key_order_and_never_past_its_ids() {
    let plan = sample::plan();
    let ([_, orders, _], sales) = (members(&plan), &plan.maps.raw[1]);
    let ids = Segment {
        first: 100,
        count: 8,
        spacing: Spacing::Step(2),
    };
    assert_sql(
        map::fill(sales, &chunk(orders), &Fresh::Reserved(ids)),
        &format!(
            "INSERT INTO own.sales (old_id, new_id) SELECT old_id, {} FROM (
               SELECT s.id AS old_id, ROW_NUMBER() OVER (ORDER BY s.id) AS n
               FROM app.orders s FORCE INDEX (PRIMARY) WHERE (s.id > 10) AND (s.id <= 20)
             ) numbered WHERE n <= 8",
            ids.nth_sql("CAST(n AS SIGNED) - 1")
        ),
    );
    assert_sql(
        map::add(sales, ["5", "7"].iter().zip(ids.ids())),
        "INSERT INTO own.sales (old_id, new_id) VALUES (5, 100), (7, 102)",
    );
}

#[test]
fn an_unmapped_value_is_looked_for_in_the_table_of_its_own_key() {
    let plan = sample::plan();
    let [_, orders, _] = members(&plan);
    assert_sql(
        map::find_unmapped(
            &plan,
            Rows::Chunk(orders, &chunk(orders)),
            &orders.rewrites[1],
            50,
        ),
        "SELECT CONCAT(p.id + 0), CONCAT(x.v + 0), CONCAT(x.v + 0) FROM (
           SELECT DISTINCT s.customer_id AS v FROM app.orders s FORCE INDEX (PRIMARY)
           LEFT JOIN own.customers m ON m.old_id = s.customer_id
           WHERE (s.id > 10) AND (s.id <= 20) AND s.customer_id IS NOT NULL AND m.old_id IS NULL
         ) x LEFT JOIN app.customer p ON p.id = x.v ORDER BY x.v LIMIT 50",
    );
    let values = ["3".to_owned(), "4".to_owned()];
    assert_sql(
        map::find_logged_keys(&plan.maps.raw[1], &plan.names.log, Logged::Holding(&values))
            .unwrap(),
        "SELECT CONCAT(x.v + 0) FROM (
           SELECT DISTINCT v0 AS v FROM own.log LEFT JOIN own.sales m ON m.old_id = v0
           WHERE stream = 8 AND v0 IN (3, 4) AND v0 IS NOT NULL AND m.old_id IS NULL
         ) x ORDER BY x.v",
    );
}

#[test]
fn orphans_are_found_by_their_missing_parent() {
    let plan = sample::plan();
    let [_, orders, _] = members(&plan);
    for (outside, is_wanted) in [(None, "IS NOT NULL"), (Some(0..=9), "NOT BETWEEN 0 AND 9")] {
        assert_sql(
            orphans::find(&plan, orders, &orders.rewrites[1], outside, 6),
            &format!(
                "SELECT DISTINCT CONCAT(s.customer_id + 0)
                 FROM app.orders s LEFT JOIN app.customer p ON p.id = s.customer_id
                 WHERE s.customer_id {is_wanted} AND p.id IS NULL LIMIT 6"
            ),
        );
    }
}

#[test]
fn an_adoption_touches_only_the_columns_of_its_own_map() {
    let plan = sample::plan();
    let (customers, sales) = (&plan.maps.raw[0], &plan.maps.raw[1]);
    assert_sql(
        orphans::find_adopted(
            &plan,
            customers,
            Rows::Logged(members(&plan)[0], &batch(Stream::Dirty(0.into()))),
        ),
        "SELECT m.old_id FROM <batch of 4> b STRAIGHT_JOIN app.customer s ON s.id = b.v0
         STRAIGHT_JOIN own.customers m ON m.old_id = s.id WHERE m.new_id = m.old_id",
    );
    assert_sql(
        orphans::mark_holders(&plan, customers, &[3]).join("; "),
        "INSERT INTO own.work (stream, v0) SELECT 4, r0.old_id
         FROM app.new_customer d LEFT JOIN own.customers r0 ON r0.new_id = d.id WHERE d.id IN (3);
         INSERT INTO own.work (stream, v0) SELECT 8, r0.old_id
         FROM app.new_orders d LEFT JOIN own.sales r0 ON r0.new_id = d.id WHERE d.customer_id IN (3)",
    );
    assert_eq!(orphans::mark_holders(&plan, sales, &[3]).len(), 1);
}

#[test]
fn only_a_type_that_can_hold_a_number_can_clash() {
    let plan = sample::plan();
    let [customer, ..] = members(&plan);
    let largest = |data_type: &str| -> Option<String> {
        let column = serde_json::from_value(sample::column("id", data_type)).unwrap();
        clash::largest(customer, &column, 99)
    };
    assert_eq!(largest("uuid"), None);
    assert_sql(
        largest("int").unwrap(),
        "SELECT MAX(id) FROM app.customer WHERE id <= 99",
    );
    let number = "CAST(IF(CONVERT(id USING ascii) REGEXP '^[0-9]{1,19}$', CONVERT(id USING ascii), '0') AS UNSIGNED)";
    assert_sql(
        largest("varchar").unwrap(),
        &format!("SELECT MAX({number}) FROM app.customer WHERE {number} <= 99"),
    );
    assert_sql(
        clash::largest_in_map(&plan.maps.raw[1], Some(40), &(10..=99), 50).unwrap(),
        "SELECT MAX(a.old_id) FROM own.sales a WHERE a.new_id > 40 AND a.old_id BETWEEN 10 AND 99
         AND (a.old_id >= 50 OR EXISTS (SELECT 1 FROM own.sales b WHERE b.new_id = a.old_id))",
    );
}
