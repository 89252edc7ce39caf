//! The shadows' definitions.

use crate::{
    db::{Ident, join},
    rewrite::plan::{Member, Plan, Rewrite, Swap},
    table::{
        Column, Definition,
        definition::{Item, Role},
        retype,
    },
};

/// Gives an AUTO_INCREMENT column the index that it must have, until its own is built.
const COUNTER_INDEX: &str = "_idmill_counter";

fn nullability(column: &Column) -> &'static str {
    if column.is_nullable {
        "NULL"
    } else {
        "NOT NULL"
    }
}

/// A UUID and an integer become each other only by way of text, even in an empty table.
pub fn uuids_to_text(member: &Member) -> Vec<String> {
    let alter = |Rewrite {
                     column, new_type, ..
                 }: &Rewrite|
     -> Option<String> {
        let (shadow, name, null) = (&member.shadow, &column.name, nullability(column));
        (column.data_type == "uuid" || new_type == "uuid")
            .then(|| format!("ALTER TABLE {shadow} MODIFY {name} CHAR(36) {null}"))
    };
    member.first_rewrites().filter_map(alter).collect()
}

/// Makes an empty likeness of the original ready for the copy. `staged` is its definition if it is
/// in a staging schema, where it has other names for its CHECKs and must get the original's.
pub fn adapt(member: &Member, swap: &Swap, staged: Option<&Definition>) -> String {
    let late = swap.late_indexes(&Role::INDEXES);
    let mut changes: Vec<String> = late
        .map(|index| format!("DROP INDEX {}", index.name()))
        .collect();
    let retyped = member.retyped();
    let indexes = Role::INDEXES.map(|role| swap.definition.with_role(role));
    for index in (indexes.into_iter().flatten()).filter(|index| index.name() == member.key.index) {
        let new = retype::index(index, &retyped);
        // One that the server made for a foreign key would take that key's name when the key comes back.
        if (member.key.has_duplicates && index.role() == Role::Index) || new != index.0 {
            changes.push(format!("DROP INDEX {}, ADD {new}", index.name()));
        }
    }
    let columns =
        (swap.definition.with_role(Role::Column)).filter_map(|item| retype::column(item, &retyped));
    changes.extend(columns.map(|Item(column)| format!("MODIFY {column}")));
    let counter = member.own_counter().map(|counter| &counter.name);
    if let Some(counter) = counter.filter(|name| member.key.indexed_names().first() != Some(name)) {
        changes.push(format!("ADD KEY {COUNTER_INDEX} ({counter})"));
    }
    if let Some(staged) = staged {
        let renamed = staged.with_role(Role::Check);
        changes.extend(renamed.map(|check| format!("DROP CHECK {}", check.name())));
        let own = swap.definition.with_role(Role::Check);
        changes.extend(own.map(|Item(check)| format!("ADD {check}")));
    }
    format!("ALTER TABLE {} {}", member.shadow, changes.join(", "))
}

/// The shadow of a table that cascades merely pass through: its row key, and its ends of the links.
pub fn create_skeleton(plan: &Plan, member: &Member) -> String {
    let define = |column: &Column| -> String {
        let holder = column.holder_type(column.length.unwrap_or(1));
        format!("{} {holder} {}", column.name, nullability(column))
    };
    let key = member.key.names();
    let mut items: Vec<String> = member.copied.iter().map(define).collect();
    let kind = match member.key.has_duplicates {
        true => "KEY",
        false => "PRIMARY KEY",
    };
    items.push(format!("{kind} ({})", join(&key, ", ")));
    for link in &plan.links {
        for (table, columns) in [
            (&link.key.child, &link.key.columns),
            (&link.key.parent, &link.key.parent_columns),
        ] {
            let index = format!("KEY ({})", join(columns, ", "));
            if *table == member.name && !key.starts_with(columns) && !items.contains(&index) {
                items.push(index);
            }
        }
    }
    let (shadow, items) = (&member.shadow, items.join(", "));
    format!("CREATE TABLE {shadow} ({items}) ENGINE = InnoDB ROW_FORMAT = DYNAMIC")
}

/// Adds the late indexes of these roles that the shadow, defined as `built`, lacks.
pub fn add_indexes(
    member: &Member,
    swap: &Swap,
    roles: &[Role],
    built: &Definition,
) -> Option<String> {
    let retyped = member.retyped();
    let additions: Vec<String> = (swap.late_indexes(roles))
        .filter(|index| !built.has(index.role(), &index.name()))
        .map(|index| format!("ADD {}", retype::index(index, &retyped)))
        .collect();
    (!additions.is_empty())
        .then(|| format!("ALTER TABLE {} {}", member.shadow, additions.join(", ")))
}

pub fn drop_counter_index(member: &Member, built: &Definition) -> Option<String> {
    (built.has(Role::Index, &Ident::new(COUNTER_INDEX)))
        .then(|| format!("ALTER TABLE {} DROP INDEX {COUNTER_INDEX}", member.shadow))
}
