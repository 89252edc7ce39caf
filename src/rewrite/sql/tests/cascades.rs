use super::*;
use crate::rewrite::{plan::Reach, sql::cascade};

#[test]
fn a_cascade_finds_children_by_one_map_and_names_them_by_another() {
    let plan = sample::plan();
    let link = &plan.links.raw[0];
    let values = batch(Stream::Cascade(link.id));
    assert_sql(
        cascade::mark_shadow_children(&plan, link, &values),
        "INSERT INTO own.work (stream, v0) SELECT 8, r0.old_id
         FROM <batch of 6> b LEFT JOIN own.customers f0 ON f0.old_id = b.v0
         STRAIGHT_JOIN app.new_orders d ON d.customer_id = f0.new_id
         LEFT JOIN own.sales r0 ON r0.new_id = d.id WHERE TRUE",
    );
    assert_sql(
        cascade::mark_original_children(&plan, link, &values),
        "INSERT INTO own.work (stream, v0) SELECT 8, s.id
         FROM <batch of 6> b STRAIGHT_JOIN app.orders s ON s.customer_id = b.v0",
    );
}

#[test]
fn a_cascade_is_passed_down_no_further_than_the_server_takes_it() {
    let plan = sample::plan();
    let (upper, lower) = (&plan.links.raw[1], &plan.links.raw[0]);
    assert_sql(
        cascade::pass_down(&plan, upper, lower, &batch(Stream::Cascade(upper.id))),
        "INSERT INTO own.work (stream, depth, v0) SELECT 6, b.depth + 1, s.id
         FROM <batch of 10> b STRAIGHT_JOIN app.customer s ON s.region_id = b.v0 WHERE b.depth < 15",
    );
}

#[test]
fn only_the_ends_of_exposed_links_are_watched() {
    let plan = sample::plan();
    let [customer, orders, region] = members(&plan);
    let dirty = |member: &Member| batch(Stream::Dirty(member.id));
    assert_eq!(
        cascade::watch_parents(&plan, orders, &dirty(orders)),
        [""; 0]
    );
    assert_eq!(
        cascade::watch_children(&plan, region, &dirty(region)),
        [""; 0]
    );
    let rows = "FROM <batch of 4> b LEFT JOIN own.customers f0 ON f0.old_id = b.v0
                STRAIGHT_JOIN app.new_customer d ON d.id = f0.new_id";
    assert_sql(
        cascade::watch_parents(&plan, customer, &dirty(customer)).concat(),
        &format!(
            "INSERT INTO own.work (stream, v0) SELECT 7, r0.old_id {rows}
             LEFT JOIN own.customers r0 ON r0.new_id = d.id
             WHERE TRUE AND r0.old_id IS NOT NULL GROUP BY r0.old_id"
        ),
    );
    assert_sql(
        cascade::watch_children(&plan, customer, &dirty(customer)).concat(),
        &format!(
            "INSERT INTO own.work (stream, v0) SELECT 11, d.region_id {rows}
             WHERE TRUE AND d.region_id IS NOT NULL GROUP BY d.region_id"
        ),
    );
}

#[test]
fn a_watch_starts_at_a_missing_parent_and_ends_when_it_arrives_or_is_gone() {
    let plan = sample::plan();
    let ([customer, ..], link) = (members(&plan), &plan.links.raw[0]);
    assert_sql(
        cascade::watch_parentless(&plan, link, customer),
        "INSERT INTO own.work (stream, v0) SELECT 7, r0.old_id
         FROM app.new_orders d LEFT JOIN own.customers r0 ON r0.new_id = d.customer_id
         WHERE NOT EXISTS (SELECT 1 FROM app.new_customer p WHERE p.id = d.customer_id)
           AND r0.old_id IS NOT NULL GROUP BY r0.old_id",
    );
    assert_sql(
        cascade::end_met_watches(&plan, link, customer),
        "DELETE b FROM own.work b FORCE INDEX (stream) LEFT JOIN own.customers f0 ON f0.old_id = b.v0
         STRAIGHT_JOIN app.new_customer d ON d.id = f0.new_id WHERE b.stream = 7",
    );
    assert_sql(
        cascade::find_gone_parents(&plan, link, customer, 100),
        "SELECT b.seq, NOT (NOT EXISTS (SELECT 1 FROM app.orders s WHERE s.customer_id = b.v0))
         FROM own.work b FORCE INDEX (stream)
         WHERE b.stream = 7 AND NOT EXISTS (SELECT 1 FROM app.customer s WHERE s.id = b.v0) LIMIT 100",
    );
    assert_sql(
        cascade::mark_moved_children(&plan, link, &batch(Stream::Watch(link.id))),
        "INSERT INTO own.work (stream, v0) SELECT 8, r0.old_id
         FROM <batch of 7> b LEFT JOIN own.customers f0 ON f0.old_id = b.v0
         STRAIGHT_JOIN app.new_orders d ON d.customer_id = f0.new_id
         LEFT JOIN own.sales r0 ON r0.new_id = d.id
         WHERE NOT EXISTS (SELECT 1 FROM app.orders s WHERE s.id = r0.old_id AND s.customer_id = b.v0)",
    );
}

#[test]
fn an_orphan_is_noted_once_and_watched_again_when_its_value_arrives_above() {
    let plan = sample::plan();
    let (upper, lower) = (&plan.links.raw[1], &plan.links.raw[0]);
    assert_sql(
        cascade::note_orphans(&plan, lower, &batch(Stream::Watch(lower.id)), 4).join("; "),
        "DELETE x FROM own.work x FORCE INDEX (stream) STRAIGHT_JOIN <batch of 7> b ON x.v0 = b.v0
         WHERE x.stream = -1 AND x.seq <= 4;
         INSERT INTO own.work (stream, v0) SELECT -1, v0 FROM <batch of 7> b",
    );
    let reach = Reach {
        link: lower.id,
        follows: vec![Some(0)],
    };
    let rows = "FROM own.work x FORCE INDEX (stream)
                STRAIGHT_JOIN (SELECT DISTINCT b.v0 AS v0 FROM <batch of 10> b) b ON x.v0 = b.v0
                WHERE x.stream = -1";
    assert_sql(
        cascade::watch_orphans(&plan, upper, &reach, &batch(Stream::Cascade(upper.id))).join("; "),
        &format!("INSERT INTO own.work (stream, v0) SELECT 7, x.v0 {rows}; DELETE x {rows}"),
    );
}
