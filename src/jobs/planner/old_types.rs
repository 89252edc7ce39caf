//! The definitions that a revert gives back.

use super::{change::Earlier, rewrites::Use, survey::Survey};
use crate::{
    db::{Conn, Ident, TableName},
    error::Result,
    rewrite::plan::Form,
    table::{Column, Definition, Family, Outline, Retyped, definition::Item, retype},
    work::Objections,
};

/// A column of the type that each use is to have. The order is that of the uses.
fn models(survey: &Survey, earlier: &Earlier, objections: &mut Objections) -> Vec<Column> {
    let own = |each: &Use| -> Column {
        let (column, key) = (
            &each.rewrite.column,
            &earlier.rekey.maps[each.rewrite.map].key.column,
        );
        let is_like_key = each.rewrite.form == Form::Integer && key.family() != Family::Integer;
        match earlier.rewrite(&each.table, &column.name) {
            _ if earlier.is_shared(&each.table, &column.name) && !is_like_key => column.clone(),
            Some((_, rewrite)) => rewrite.column.clone(),
            None if is_like_key => like(column, key),
            None => column.clone(),
        }
    };
    let mut models = Vec::from_iter(survey.uses.iter().map(own));
    let position = |table: &TableName, name: &Ident| -> Option<usize> {
        (survey.uses.iter())
            .position(|each| each.table == *table && each.rewrite.column.name.matches(name))
    };
    // A foreign key may be newer than the rekey. Each round reaches one more level.
    for _ in 0..survey.graph.set.len() {
        for key in &survey.graph.own_keys {
            for (own, referred) in key.columns.iter().zip(&key.parent_columns) {
                if let Some((child, parent)) =
                    position(&key.child, own).zip(position(&key.parent, referred))
                    && !models[child].can_refer_to(&models[parent])
                {
                    models[child] = like(&survey.uses[child].rewrite.column, &models[parent]);
                }
            }
        }
    }
    for (each, model) in survey.uses.iter().zip(&models) {
        if each.rewrite.form == Form::Integer
            && !each.rewrite.is_plain()
            && model.family() != Family::Integer
        {
            objections.unsupported(format!(
                "{} cannot hold both other numbers and the old keys, which are {}; make it a text first",
                each.label(),
                model.column_type
            ));
        }
    }
    models
}

/// `column` with the type of `model`.
fn like(column: &Column, model: &Column) -> Column {
    Column {
        name: column.name.clone(),
        is_nullable: column.is_nullable,
        extra: String::new(),
        ..model.clone()
    }
}

pub async fn settle(
    conn: &mut Conn,
    survey: &mut Survey,
    earlier: &Earlier,
    objections: &mut Objections,
) -> Result<()> {
    for (position, model) in models(survey, earlier, objections).into_iter().enumerate() {
        let each = &survey.uses[position];
        let (table, definition) = (
            each.table.clone(),
            Definition::read(conn, &each.table).await?,
        );
        let item = definition.column(&each.rewrite.column.name);
        let new = item.and_then(|item| redefine(earlier, each, &model, item));
        let rewrite = &mut survey.uses[position].rewrite;
        rewrite.new_type = new
            .as_ref()
            .map_or(&rewrite.column.column_type, |new| &new.new_type)
            .clone();
        rewrite.keeps_counter = new.as_ref().is_some_and(|new| new.has_counter);
        rewrite.new_column =
            (rewrite.form == Form::Integer && model.family() != Family::Integer).then_some(model);
        let redefined = survey.redefined.entry(table).or_default();
        redefined.extend(new.filter(|new| redefined.iter().all(|own| own.column != new.column)));
    }
    Ok(())
}

/// `item` is the column's definition now. What the user has changed in it since the rekey stays, and a
/// text that has been changed stays as it is.
fn redefine(earlier: &Earlier, each: &Use, model: &Column, item: &Item) -> Option<Retyped> {
    let (name, is_text) = (
        &each.rewrite.column.name,
        each.rewrite.form != Form::Integer,
    );
    let mut new = Retyped::new(name, &model.column_type, is_text, model.is_auto_increment());
    let before = earlier
        .rewrite(&each.table, name)
        .filter(|(_, own)| own.column == *model);
    if let Some((member, _)) = before
        && let Some(swap) = &member.swap
        && let Some(old) = swap.definition.column(name)
        && let Some(change) = member.retyped().iter().find(|own| own.column == *name)
    {
        new.prefixes = retype::prefixes(&swap.definition, name);
        new.whole = Outline::is_result(change, old, item).then(|| old.clone());
    }
    if new.whole.is_none() && !is_text {
        let collate = model
            .collation
            .as_ref()
            .map(|name| format!(" COLLATE {name}"));
        let full_type = model.column_type.clone() + &collate.unwrap_or_default();
        new.whole = Some(Retyped::new(name, &full_type, false, new.has_counter).apply(item));
    }
    new.whole.is_some().then_some(new)
}
