//! The swap's statements. An ALTER is `None` if the definition shows that it has nothing to do.

use crate::{
    db::{Dialect, TableName, join},
    rewrite::plan::{Member, Plan, Swap},
    table::{
        Definition, ForeignKey,
        definition::{Item, Role},
    },
};

fn alter(table: &TableName, changes: impl Iterator<Item = String>) -> Option<String> {
    let changes = join(changes, ", ");
    (!changes.is_empty()).then(|| format!("ALTER TABLE {table} {changes}"))
}

/// An index that the server made for a foreign key would take that key's name when the key comes
/// back. Renaming it, even to its own name, makes it an ordinary one.
fn index_renames(definition: &Definition, keys: &[&ForeignKey]) -> Vec<String> {
    let serves = |index: &&Item| -> bool {
        (keys.iter()).any(|key| key.columns.iter().all(|column| index.lists(column)))
    };
    (definition.with_role(Role::Index).filter(serves))
        .map(|index| format!("RENAME INDEX {0} TO {0}", index.name()))
        .collect()
}

/// Makes the indexes that serve these foreign keys ordinary ones.
pub fn keep_indexes(
    table: &TableName,
    definition: &Definition,
    keys: &[&ForeignKey],
) -> Option<String> {
    alter(table, index_renames(definition, keys).into_iter())
}

/// A child that is not swapped gets them back, and must keep its indexes' names.
pub fn drop_foreign_keys(
    plan: &Plan,
    child: &TableName,
    definition: &Definition,
    keys: &[&ForeignKey],
) -> Option<String> {
    let mut keys = keys.to_vec();
    keys.retain(|key| definition.has(Role::ForeignKey, &key.name));
    let renames = match plan.swapped().any(|(member, _)| member.name == *child) {
        true => Vec::new(),
        false => index_renames(definition, &keys),
    };
    let drops = keys
        .iter()
        .map(|key| format!("DROP FOREIGN KEY {}", key.name));
    alter(child, drops.chain(renames))
}

pub fn add_foreign_keys(
    dialect: Dialect,
    child: &TableName,
    keys: &[&ForeignKey],
) -> Option<String> {
    alter(child, keys.iter().map(|key| key.add_clause(dialect)))
}

pub fn stop_checking_foreign_keys(dialect: Dialect) -> &'static str {
    match dialect.restricts_non_standard_keys() {
        true => "SET foreign_key_checks = 0, restrict_fk_on_non_standard_key = 0",
        false => "SET foreign_key_checks = 0",
    }
}

pub fn drop_checks(dialect: Dialect, table: &TableName, definition: &Definition) -> Option<String> {
    let checks = definition.with_role(Role::Check);
    alter(
        table,
        checks.map(|check| format!("{} {}", dialect.drop_check(), check.name())),
    )
}

/// Moves a shadow from its staging schema into its table's.
pub fn land(member: &Member, swap: &Swap) -> String {
    format!("RENAME TABLE {} TO {}", member.shadow, swap.landing)
}

pub fn set_counter(shadow: &TableName, next: u64) -> String {
    format!("ALTER TABLE {shadow} AUTO_INCREMENT = {next}")
}

/// Every shadow takes its original's name, all at once.
pub fn rename(plan: &Plan) -> String {
    let moves = plan.swapped().map(|(member, swap)| {
        let (name, kept, landing) = (&member.name, &swap.kept, &swap.landing);
        format!("{name} TO {kept}, {landing} TO {name}")
    });
    format!("RENAME TABLE {}", join(moves, ", "))
}

/// The first half of [`rename`], which begins a blackout.
pub fn rename_away(plan: &Plan) -> String {
    let moves = (plan.swapped()).map(|(member, swap)| format!("{} TO {}", member.name, swap.kept));
    format!("RENAME TABLE {}", join(moves, ", "))
}

/// The second, which ends it. Any table that has taken the name of one of `displaced` is moved aside.
pub fn rename_in(plan: &Plan, displaced: &[&Member]) -> String {
    let aside = (displaced.iter()).map(|member| {
        format!(
            "{} TO {}",
            member.name,
            plan.names.intruder(&member.name, member.id)
        )
    });
    let moves =
        (plan.swapped()).map(|(member, swap)| format!("{} TO {}", swap.landing, member.name));
    format!("RENAME TABLE {}", join(aside.chain(moves), ", "))
}

pub fn drop_every_foreign_key(table: &TableName, definition: &Definition) -> Option<String> {
    let keys = definition.with_role(Role::ForeignKey);
    alter(
        table,
        keys.map(|key| format!("DROP FOREIGN KEY {}", key.name())),
    )
}
