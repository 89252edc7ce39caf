//! Tries out, on empty tables, all that the swap will create or alter. After the point of no return,
//! a statement that failed would keep the gate shut.

use super::refusal::{refusal, require_exact};
use crate::{
    db::{Conn, TableName},
    error::{Code, Result},
    rewrite::{
        alter,
        lasting::{self, Spans},
        plan::{Member, Plan, Swap, names},
        sql,
    },
    table::{
        Definition, ForeignKey, Outline, Table, Trigger,
        definition::{Item, Role},
    },
    work::Work,
};

pub async fn triggers(
    work: &Work<'_>,
    conn: &mut Conn,
    plan: &Plan,
    member: &Member,
    swap: &Swap,
) -> Result<()> {
    let shadow = &member.shadow;
    let rehearsal = plan.names.rehearsal(shadow);
    for trigger in &swap.triggers {
        let what = format!("the trigger {}", trigger.name.label());
        let cure = match names::is_translation(&trigger.name) {
            true => ", so run `idmill job clean` for the job in its name",
            false => "",
        };
        (trigger.create(conn, &rehearsal.table, shadow).await)
            .map_err(|error| refusal(&format!("{what} cannot be created again{cure}"), error))?;
        let made = Trigger::read(conn, shadow, &rehearsal.table).await?;
        require_exact(&what, trigger.difference(&made))?;
        work.ddl(conn, &format!("DROP TRIGGER {rehearsal}")).await?;
    }
    let made = async {
        let on = (member, shadow, [].as_slice());
        lasting::translate(work, conn, plan, on, &Spans::for_rehearsal(plan)).await?;
        lasting::attach(work, conn, plan, on, None).await
    };
    let what = format!(
        "the triggers that are to stay on {} cannot be created",
        member.name.label()
    );
    made.await.map_err(|error| refusal(&what, error))?;
    for name in lasting::names(plan, member, swap) {
        work.ddl(
            conn,
            &sql::objects::drop_trigger(&shadow.sibling(name.as_str())),
        )
        .await?;
    }
    Ok(())
}

/// A revert gives each column its own old type, and the two ends of a foreign key may then not match.
pub async fn types(conn: &mut Conn, plan: &Plan) -> Result<()> {
    let shadow = |table: &TableName| -> Option<&TableName> {
        let found = plan.swapped().find(|(member, _)| member.name == *table);
        found.map(|(member, _)| &member.shadow)
    };
    for key in plan.foreign_keys.iter().filter(|_| plan.reverts.is_some()) {
        let (Some(child), Some(parent)) = (shadow(&key.child), shadow(&key.parent)) else {
            continue;
        };
        let mut ends = Vec::new();
        for (table, names) in [(child, &key.columns), (parent, &key.parent_columns)] {
            ends.extend(
                Table::read(conn, table)
                    .await?
                    .map(|table| table.columns_named(names)),
            );
        }
        let [own, referred] = &ends[..] else { continue };
        if let Some((own, referred)) = own.iter().zip(referred).find(|(a, b)| !a.can_refer_to(b)) {
            return Err(Code::UnsupportedTable.because(format!(
                "{} could not be put back, since {} would be {} and its parent {}, or their collations \
                 would differ; drop it for the time of the job",
                key.label(),
                own.name.label(),
                own.column_type,
                referred.column_type
            )).into());
        }
    }
    Ok(())
}

/// The swap alters each table that has a foreign key to put back, neighbours too.
pub async fn foreign_keys(work: &Work<'_>, conn: &mut Conn, plan: &Plan) -> Result<()> {
    let stand_in = plan.names.stand_in();
    let drop = sql::objects::drop_table(&stand_in);
    for (child, keys) in plan.foreign_keys_by_child() {
        let create = sql::objects::create_like(&stand_in, child);
        match work.ddl(conn, &format!("{drop}; {create}")).await {
            // The server may refuse to create a table that it is willing to alter. To insist, with
            // `innodb_strict_mode` off, could stop a replica.
            Err(error) if !error.is_transient() => {
                tracing::warn!(job = %plan.job, "cannot rehearse on {}: {error}", child.label());
            }
            created => {
                created?;
                on_stand_in(work, conn, plan, child, &keys).await?;
            }
        }
    }
    work.ddl(conn, &drop).await
}

async fn on_stand_in(
    work: &Work<'_>,
    conn: &mut Conn,
    plan: &Plan,
    child: &TableName,
    keys: &[&ForeignKey],
) -> Result<()> {
    let stand_in = plan.names.stand_in();
    let original = Definition::read(conn, child).await?;
    // `LIKE` renames CHECKs, and leaves out foreign keys and some options.
    let mut expected = Definition::read(conn, &stand_in).await?;
    expected.items.retain(|item| item.role() != Role::Column);
    (expected.items).splice(..0, original.with_role(Role::Column).cloned());
    let is_restored = |item: &&Item| keys.iter().any(|key| key.name == item.name());
    let restored = original.with_role(Role::ForeignKey).filter(is_restored);
    expected.items.extend(restored.map(Item::without_names));

    // A real parent would be locked, and would have to count this table among its children.
    let detached: Vec<ForeignKey> = (keys.iter().enumerate())
        .map(|(number, &key)| {
            let mut key = key.clone();
            (key.name, key.parent) = plan.names.stand_in_key(number, &key.parent);
            key
        })
        .collect();
    let altered = async {
        alter::in_place(
            work,
            conn,
            plan,
            sql::swap::keep_indexes(&stand_in, &original, keys),
        )
        .await?;
        alter::add_foreign_keys(work, conn, plan, &stand_in, &Vec::from_iter(&detached)).await
    };
    let what = format!(
        "the foreign keys of {} could not be put back",
        child.label()
    );
    altered.await.map_err(|error| refusal(&what, error))?;

    let mut found = Definition::read(conn, &stand_in).await?;
    for item in &mut found.items {
        if item.role() == Role::ForeignKey {
            *item = item.without_names();
        }
    }
    let difference = Outline::of(&expected, &[]).difference(&Outline::of(&found, &[]));
    require_exact(&child.label(), difference)
}
