//! What stays on the new tables, and what of earlier jobs ends: attachments, and the translation of old IDs.

use super::{
    change::Change,
    spec::Spec,
    survey::{Survey, Target},
};
use crate::{
    attach::{self, Planned, Source},
    db::{Conn, Ident},
    error::{Code, Error, Result},
    jobs::maps,
    rewrite::{
        self,
        plan::{Form, Map, Member, Plan, Rewrite, names},
    },
    table::{Column, Family, InsertRules, retype},
    work::{Objections, Report, Work, keep_alive, reserving},
};

/// The generator that `new_rows` names.
pub async fn new_rows(conn: &mut Conn, spec: &Spec) -> Result<Option<Source>> {
    let Some(name) = &spec.new_rows else {
        return Ok(None);
    };
    let source = async { Ok(Source::of(&reserving::generator(conn, name).await?)?) };
    source.await.map(Some).map_err(|error| match error {
        Error::Failed(failure) => failure.code.because(format!("new_rows: {failure}")).into(),
        error => error,
    })
}

/// The keys that cannot take their IDs from `source`, as far as the catalogue shows.
pub fn check_keys(survey: &Survey, source: &Source, change: &Change, objections: &mut Objections) {
    if let Change::Rekey(generator) = change
        && generator.kind.snowflake().map(|(layout, _)| layout) != Some(source.layout)
    {
        objections.unsupported(format!(
            "new_rows: the IDs of generator {0} could repeat those of generator {1}, which has another \
             layout; rekey from {0}, as with --generator {0}",
            source.name, generator.name
        ));
    }
    for key in &survey.keys {
        let (label, table) = (
            key.table.column_label(&key.column.name),
            survey.tables.get(&key.table),
        );
        let is_rival = |own: &&Column| -> bool {
            let is_key = |other: &Target| other.table == key.table && other.column == **own;
            **own != key.column && (own.is_auto_increment() || survey.keys.iter().any(is_key))
        };
        let rival = table.and_then(|table| table.columns.iter().find(is_rival));
        let attached = survey.attachment(&key.table, &key.column);
        let why = if let Some(rival) = rival {
            format!(
                "a table has only one AUTO_INCREMENT column, and {} is or would be one too",
                rival.name.label()
            )
        } else if key.column.is_nullable {
            "it can be NULL; make it NOT NULL".to_owned()
        } else if let Some(other) = attached.filter(|own| *own != source) {
            format!(
                "it is attached to generator {}; name that, or run `idmill detach` first",
                other.name
            )
        } else {
            continue;
        };
        objections.unsupported(format!("new_rows: {label} cannot be attached, since {why}"));
    }
}

/// Completes a plan that has its swaps. `claim` is in a transaction.
pub async fn add(
    work: &Work<'_>,
    claim: &mut Conn,
    (survey, change, source): (&Survey, &Change, Option<&Source>),
    plan: &mut Plan,
    report: &mut Report,
) -> Result<()> {
    let mut objections = Objections::default();
    if let Some(source) = source {
        let mut conn = work.context.database.connect().await?;
        for key in survey
            .keys
            .iter()
            .filter(|key| survey.attachment(&key.table, &key.column).is_none())
        {
            let Some(member) = plan
                .members
                .iter_mut()
                .find(|member| member.name == key.table)
            else {
                continue;
            };
            match plan_attachment(&mut conn, member, &key.column.name, source, report).await {
                Err(Error::Failed(failure)) => {
                    objections.add(failure.code, format!("new_rows: {failure}"))
                }
                outcome => outcome?,
            }
            keep_alive(claim).await?;
        }
        conn.close().await;
    }
    let translates = match change {
        Change::Rekey(_) => source.is_some(),
        Change::Revert(earlier) => earlier.rekey.names.stale.is_some(),
        Change::Widen | Change::Remap { .. } => false,
    };
    if translates {
        plan_translation(claim, plan, report)?;
    }
    if let Change::Rekey(_) | Change::Revert(_) = change {
        end_earlier(claim, survey, change, plan, report).await?;
    }
    if let Change::Revert(earlier) = change {
        refuse_strays(claim, survey, &earlier.rekey, &mut objections).await?;
    }
    objections.conclude(report)
}

async fn plan_attachment(
    conn: &mut Conn,
    member: &mut Member,
    key: &Ident,
    source: &Source,
    report: &mut Report,
) -> Result<()> {
    let (retyped, keeps_values) = (member.retyped(), member.rewrite(key).is_none());
    let Some(swap) = &mut member.swap else {
        return Ok(());
    };
    let definition = retype::table(&swap.definition, &retyped);
    let (planned, warnings) = Planned::new(conn, &member.name, &definition, source).await?;
    if keeps_values {
        planned.refuse_clash(conn, &member.name, key).await?;
    }
    let label = member.name.label();
    (report.warnings).extend(
        warnings
            .iter()
            .map(|what| format!("Once {label} is attached: {what}.")),
    );
    swap.attachment = Some(planned);
    Ok(())
}

/// Whether a trigger gets to see an old ID in the column as it will be.
fn can_translate(map: &Map, rewrite: &Rewrite) -> bool {
    let is_integer = map.key.column.family() == Family::Integer;
    let has_room = match (&rewrite.form, &rewrite.new_column) {
        (Form::Text, _) => true,
        (Form::Integer, Some(new)) => new.is_string() && new.data_type != "binary",
        (Form::Integer, None) => {
            is_integer && rewrite.new_type.to_lowercase().starts_with("bigint")
        }
        _ => false,
    };
    has_room && (rewrite.rows.conditions().iter()).all(|own| own.column.expression.is_none())
}

fn plan_translation(conn: &Conn, plan: &mut Plan, report: &mut Report) -> Result<()> {
    let (mut left, mut is_any) = (Vec::new(), false);
    for member in &mut plan.members {
        let rules =
            (member.swap.as_ref()).map(|swap| InsertRules::of(&swap.definition, conn.dialect()));
        let takes_triggers = rules.is_some_and(|rules| rules.derived.is_none());
        for rewrite in &mut member.rewrites {
            rewrite.translates_stale =
                takes_triggers && can_translate(&plan.maps[rewrite.map], rewrite);
            is_any |= rewrite.translates_stale;
            let label = member.name.column_label(&rewrite.column.name);
            left.extend((!rewrite.translates_stale && !left.contains(&label)).then_some(label));
        }
    }
    plan.names.stale = is_any.then_some(names::stale_table(conn.server().home()?, plan.job));
    report.warnings.extend((!left.is_empty()).then(|| {
        format!(
            "An old ID in an INSERT is not translated in {}. Where the column's type cannot hold it, a \
             strict session gets an error, and any other stores a wrong value.",
            left.join(", ")
        )
    }));
    report.warnings.extend((is_any && conn.dialect().triggers_let_null_through()).then(|| {
        "Until `idmill job clean`, the translation's triggers let a multi-table UPDATE turn NULL into 0 or \
         '' in a NOT NULL column, as any BEFORE trigger does on this server."
            .to_owned()
    }));
    Ok(())
}

/// An earlier translation of the same keys would turn IDs into those that this job replaces. A revert also
/// ends an attachment that the key did not have before.
async fn end_earlier(
    conn: &mut Conn,
    survey: &Survey,
    change: &Change,
    plan: &mut Plan,
    report: &mut Report,
) -> Result<()> {
    let mut earlier_maps = Vec::new();
    for key in &survey.keys {
        earlier_maps.extend(maps::of_key(conn, &key.table, &key.column.name).await?);
    }
    if let Change::Revert(earlier) = change {
        earlier_maps.extend(earlier.rekey.own_maps().cloned());
    }
    let mut is_any = false;
    for member in &mut plan.members {
        let detaches = match change {
            Change::Revert(earlier) => member.rewrites.iter().any(|own| {
                let before = earlier.rewrite(&member.name, &own.column.name);
                let triggers = before
                    .and_then(|(member, _)| member.swap.as_ref())
                    .map(|swap| &swap.triggers);
                survey.attachment(&member.name, &own.column).is_some()
                    && triggers.is_none_or(|triggers| attach::source_among(triggers).is_none())
            }),
            _ => false,
        };
        let Some(swap) = &mut member.swap else {
            continue;
        };
        let ended = swap.triggers.extract_if(.., |trigger| {
            let is_earlier = names::is_translation(&trigger.name)
                && earlier_maps
                    .iter()
                    .any(|map| trigger.body().contains(&map.to_string()));
            is_any |= is_earlier;
            is_earlier || (detaches && attach::is_own_trigger(&trigger.name))
        });
        swap.ended = ended.map(|trigger| trigger.name).collect();
    }
    (report.warnings).extend(is_any.then(|| {
        "The translation that an earlier job has left on these keys ends at the cut-over."
            .to_owned()
    }));
    Ok(())
}

/// One of the rekey's triggers that the revert does not reach would turn valid IDs into dead ones.
async fn refuse_strays(
    conn: &mut Conn,
    survey: &Survey,
    rekey: &Plan,
    objections: &mut Objections,
) -> Result<()> {
    for (table, _) in rewrite::find_translation(conn, rekey).await? {
        if !survey.graph.swaps(&table) {
            objections.add(Code::InvalidRequest, format!(
                "{} had IDs of job {} under another name; list its columns in references, or run \
                 `idmill job clean {1}` if it has none",
                table.label(),
                rekey.job
            ));
        }
    }
    Ok(())
}
