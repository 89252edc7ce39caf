use super::*;
use crate::{
    rewrite::sql::{records, shadow, swap},
    table::definition::{Item, Role},
};

#[test]
fn a_shadow_gets_each_rewrites_own_type_and_its_indexes_later() {
    let plan = sample::plan();
    let (orders, swap) = plan.swapped().nth(1).unwrap();
    assert_sql(
        shadow::adapt(orders, swap, None),
        "ALTER TABLE app.new_orders DROP INDEX by_customer,
         MODIFY id BIGINT UNSIGNED NOT NULL, MODIFY customer_id BIGINT DEFAULT NULL",
    );
    let mut built = swap.definition.clone();
    assert_eq!(
        shadow::add_indexes(orders, swap, &Role::INDEXES, &built),
        None
    );
    built.items.retain(|item| item.role() != Role::Index);
    assert_sql(
        shadow::add_indexes(orders, swap, &Role::INDEXES, &built).unwrap(),
        "ALTER TABLE app.new_orders ADD KEY by_customer (customer_id)",
    );
}

#[test]
fn a_staged_shadow_takes_the_originals_names_for_its_checks() {
    let mut plan = sample::plan();
    let definition = &mut plan.members.raw[0].swap.as_mut().unwrap().definition;
    let mut staged = definition.clone();
    (definition.items).push(Item("CONSTRAINT `sane` CHECK (`id` > 0)".into()));
    (staged.items).push(Item("CONSTRAINT `new_chk_1` CHECK (`id` > 0)".into()));
    let (customer, swap) = plan.swapped().next().unwrap();
    assert_sql(
        shadow::adapt(customer, swap, Some(&staged)),
        "ALTER TABLE app.new_customer DROP INDEX by_region, MODIFY id BIGINT NOT NULL,
         DROP CHECK new_chk_1, ADD CONSTRAINT sane CHECK (id > 0)",
    );
    for (dialect, verb) in [(mysql(), "DROP CHECK"), (mariadb(), "DROP CONSTRAINT")] {
        assert_sql(
            swap::drop_checks(dialect, &customer.name, &swap.definition).unwrap(),
            &format!("ALTER TABLE app.customer {verb} sane"),
        );
    }
}

#[test]
fn a_skeleton_is_indexed_on_its_ends_of_the_links() {
    let plan = sample::plan();
    assert_sql(
        shadow::create_skeleton(&plan, members(&plan)[2]),
        "CREATE TABLE app.new_region (id BIGINT NOT NULL, country_id BIGINT NULL, PRIMARY KEY (id), KEY (country_id))
         ENGINE = InnoDB ROW_FORMAT = DYNAMIC",
    );
}

#[test]
fn one_rename_swaps_every_table_but_the_skeletons() {
    assert_sql(
        swap::rename(&sample::plan()),
        "RENAME TABLE app.customer TO app.old_customer, app.new_customer TO app.customer,
                      app.orders TO app.old_orders, app.new_orders TO app.orders",
    );
}

#[test]
fn a_foreign_key_is_dropped_once_and_a_neighbour_keeps_its_index() {
    let plan = sample::plan();
    let ((orders, swap), keys) = (plan.swapped().nth(1).unwrap(), [&plan.foreign_keys[0]]);
    let mut definition = swap.definition.clone();
    assert_sql(
        swap::drop_foreign_keys(&plan, &orders.name, &definition, &keys).unwrap(),
        "ALTER TABLE app.orders DROP FOREIGN KEY orders_fk",
    );
    assert_sql(
        swap::drop_foreign_keys(&plan, &orders.name.sibling("outside"), &definition, &keys)
            .unwrap(),
        "ALTER TABLE app.outside DROP FOREIGN KEY orders_fk, RENAME INDEX by_customer TO by_customer",
    );
    definition
        .items
        .retain(|item| item.role() != Role::ForeignKey);
    assert_eq!(
        swap::drop_foreign_keys(&plan, &orders.name, &definition, &keys),
        None
    );
}

#[test]
fn a_foreign_key_comes_back_with_the_servers_default_rule_unsaid() {
    let plan = sample::plan();
    let key = &plan.foreign_keys[0];
    let add = "ALTER TABLE app.orders ADD CONSTRAINT orders_fk FOREIGN KEY (customer_id)
               REFERENCES app.customer (id) ON DELETE CASCADE";
    assert_sql(
        swap::add_foreign_keys(mariadb(), &key.child, &[key]).unwrap(),
        add,
    );
    assert_sql(
        swap::add_foreign_keys(mysql(), &key.child, &[key]).unwrap(),
        &format!("{add} ON UPDATE RESTRICT"),
    );
    assert_eq!(swap::add_foreign_keys(mysql(), &key.child, &[]), None);
}

#[test]
fn every_rewritten_column_is_recorded() {
    assert_sql(
        records::rewrites(&sample::plan()).unwrap(),
        "INSERT INTO id_rekeyed (table_schema, table_name, column_name, job_id)
         VALUES ('app', 'customer', 'id', 7), ('app', 'orders', 'id', 7), ('app', 'orders', 'customer_id', 7)
         ON DUPLICATE KEY UPDATE job_id = 7",
    );
}
