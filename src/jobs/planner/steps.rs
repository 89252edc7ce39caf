//! Reads the catalogue, holds the tables, and refuses what cannot be done safely.

use super::{
    advice, afterwards, assemble, capture,
    change::Change,
    conflicts, mistakes, old_types,
    origins::{self, Origins},
    privileges, procedures, prospects, refusals,
    spec::{Goal, Spec},
    storage, summaries,
    survey::Survey,
    swaps, types, unlisted,
};
use crate::{
    attach::Source,
    db::{Conn, TableName, join},
    error::{Code, Result},
    jobs::{maps, preflight},
    queue::holds,
    rewrite::{
        self,
        plan::{Mode, Names, Plan, names::DIGEST_SQL},
    },
    table::{Family, StatedDefault, Table, fingerprint},
    work::{Objections, Report, Work},
};

/// What a job is asked to do.
#[derive(Clone, Copy)]
struct Request<'a> {
    spec: &'a Spec,
    change: &'a Change,
    new_rows: Option<&'a Source>,
}

pub async fn plan(
    work: &Work<'_>,
    conn: &mut Conn,
    spec: &Spec,
    change: &Change,
    report: &mut Report,
) -> Result<Plan> {
    let mut roots = Vec::new();
    for key in spec
        .keys
        .iter()
        .filter(|_| !matches!(change, Change::Remap { .. }))
    {
        let root = preflight::open_table(work.context, conn, &key.table.label(), report).await?;
        roots.extend((!roots.contains(&root.name)).then_some(root.name));
    }
    report.summary = summary(change, &roots);
    let new_rows = afterwards::new_rows(conn, spec).await?;
    let request = Request {
        spec,
        change,
        new_rows: new_rows.as_ref(),
    };

    let (mut survey, mut objections) = match spec.mode() {
        Mode::DryRun => Survey::take(work, conn, (spec, change), report).await?,
        Mode::MapOnly | Mode::Live => {
            survey_and_hold(work, conn, (spec, change), roots, report).await?
        }
    };
    types::settle_integers(&mut survey, spec, change);
    let digest: String = conn.one(DIGEST_SQL).await?;
    let names = Names::new(conn.server().home()?, &digest, work.id);
    preflight::check_allowed(work.context, conn, &survey.graph.tables(), &mut objections).await?;
    preflight::check_server(conn, &mut objections).await?;
    let occupied = match spec.mode() {
        Mode::DryRun | Mode::MapOnly => Vec::new(),
        Mode::Live => refusals::find_occupied(conn, &survey).await?,
    };
    refusals::check_tables(&survey, &occupied, &mut objections);
    let origins = origins::choose(
        work,
        conn,
        (spec, change),
        &survey,
        (&mut objections, report),
    )
    .await?;
    match spec.goal() {
        Goal::Map => {
            privileges::check_for_map(work, conn, &survey, &mut objections).await?;
            count_rows(conn, &mut survey, &objections).await?;
            refusals::check_row_keys(&survey, &mut objections);
            advice::on_map(&survey, report);
        }
        Goal::Tables => {
            check_tables(
                work,
                conn,
                request,
                (&mut survey, &names),
                (&mut objections, report),
            )
            .await?;
            if objections.is_empty() {
                settle_types(conn, request, &mut survey, &mut objections, report).await?;
            }
            let prospects = prospects::warnings(
                (spec, change),
                (&survey, &origins),
                request.new_rows,
                conn.dialect(),
            );
            advice::on_tables(conn, &survey, prospects, report).await?;
            if objections.is_empty() {
                advice::add_details(conn, &survey, report).await?;
            }
            if objections.is_empty() && !matches!(change, Change::Remap { .. }) {
                unlisted::add(work, conn, &survey, report).await?;
            }
        }
    }
    objections.conclude(report)?;

    let plan = build(work, conn, request, (origins, names), &survey, report).await?;
    refuse_leftovers(conn, &plan, report).await?;
    maps::record(conn, &plan).await.map(|()| plan)
}

fn summary(change: &Change, roots: &[TableName]) -> String {
    let labels = join(roots.iter().map(TableName::label), ", ");
    match change {
        Change::Rekey(generator) => format!("Rekey {labels} from generator {}", generator.name),
        Change::Widen => format!("Widen the key of {labels}, and what refers to it"),
        Change::Remap { map, .. } => format!("Remap old IDs through {}", map.name.label()),
        Change::Revert(earlier) => {
            format!("Revert job {}, the rekey of {labels}", earlier.rekey.job)
        }
    }
}

async fn check_tables(
    work: &Work<'_>,
    conn: &mut Conn,
    Request {
        spec,
        change,
        new_rows,
    }: Request<'_>,
    (survey, names): (&mut Survey, &Names),
    (objections, report): (&mut Objections, &mut Report),
) -> Result<()> {
    conflicts::check(conn, survey, objections).await?;
    match change {
        Change::Rekey(generator) => refusals::check_attachments(survey, generator, objections),
        Change::Widen => check_widening(survey, new_rows.is_some(), objections),
        Change::Remap { .. } | Change::Revert(_) => {}
    }
    if let Some(source) = new_rows {
        afterwards::check_keys(survey, source, change, objections);
    }
    privileges::check_for_tables(work, conn, survey, names, objections).await?;
    storage::check(work, conn, survey, names, objections, report).await?;
    mistakes::check(conn, (spec, change), survey, objections).await?;
    count_rows(conn, survey, objections).await?;
    refusals::check_row_keys(survey, objections);
    refusals::check_references(survey, objections);
    Ok(())
}

fn check_widening(survey: &Survey, attaches: bool, objections: &mut Objections) {
    for key in survey
        .keys
        .iter()
        .filter(|key| key.column.family() != Family::Integer)
    {
        objections.unsupported(format!(
            "{} is {}, and only an integer can be widened; `idmill rekey` replaces other keys",
            key.table.column_label(&key.column.name),
            key.column.column_type
        ));
    }
    let mut keys = survey.keys.iter();
    let is_idle = !(survey.uses.iter().any(|each| each.is_narrow(attaches))
        || (attaches && keys.any(|key| survey.attachment(&key.table, &key.column).is_none())));
    if is_idle && objections.is_empty() {
        objections.add(
            Code::InvalidRequest,
            "there is nothing to widen: the key is BIGINT already, and every reference that is listed is wide enough",
        );
    }
}

/// Call when every table can be read.
async fn settle_types(
    conn: &mut Conn,
    Request {
        spec,
        change,
        new_rows,
    }: Request<'_>,
    survey: &mut Survey,
    objections: &mut Objections,
    report: &mut Report,
) -> Result<()> {
    let most = match change {
        Change::Rekey(generator) if spec.keys.iter().all(|key| key.map.is_none()) => {
            generator.max_id()
        }
        Change::Widen => new_rows.map_or(i64::MAX, |source| source.layout.max_id()),
        _ => i64::MAX,
    };
    match change {
        Change::Revert(earlier) => old_types::settle(conn, survey, earlier, objections).await?,
        _ => {
            types::settle_strings(
                conn,
                survey,
                (change, most.to_string().len() as u64),
                report,
            )
            .await?
        }
    }
    conflicts::warn_of_idle(conn, survey, report).await
}

/// Another job's swap takes foreign keys away for a moment, so only a survey made while every table
/// in it is held can be trusted.
async fn survey_and_hold(
    work: &Work<'_>,
    conn: &mut Conn,
    request: (&Spec, &Change),
    mut held: Vec<TableName>,
    report: &mut Report,
) -> Result<(Survey, Objections)> {
    loop {
        holds::take(conn, work.id, &held).await?;
        let (survey, objections) = Survey::take(work, conn, request, report).await?;
        let more = survey.tables.keys().filter(|table| !held.contains(table));
        let more: Vec<TableName> = more.cloned().collect();
        if more.is_empty() {
            return Ok((survey, objections));
        }
        held.extend(more);
    }
}

/// An objection may be that the account cannot read a table.
async fn count_rows(conn: &mut Conn, survey: &mut Survey, objections: &Objections) -> Result<()> {
    for table in survey.tables.values_mut().filter(|_| objections.is_empty()) {
        table.count_if_small(conn).await?;
    }
    Ok(())
}

async fn build(
    work: &Work<'_>,
    conn: &mut Conn,
    Request {
        spec,
        change,
        new_rows,
    }: Request<'_>,
    (origins, names): (Origins, Names),
    survey: &Survey,
    report: &mut Report,
) -> Result<Plan> {
    let mut plan = assemble::plan(work.id, spec, origins, names, survey)?;
    if let Change::Revert(earlier) = change {
        plan.reverts = Some(earlier.rekey.job);
    }
    if spec.goal() == Goal::Tables {
        swaps::add(conn, survey, &mut plan, report).await?;
        afterwards::add(work, conn, (survey, change, new_rows), &mut plan, report).await?;
        plan.capture = capture::choose(work, conn, survey, &plan, report).await?;
        procedures::choose(conn, survey, &mut plan, report).await?;
        let pause = rewrite::estimate_pause(&plan, conn.dialect());
        report.only_waits = plan.is_seamless(conn.dialect());
        report.estimated_pause_ms = pause.as_millis().try_into().ok();
    }
    if spec.mode() == Mode::Live {
        summaries::add(conn, &mut plan).await?;
        plan.fingerprints = fingerprint::take(conn, &survey.graph.tables()).await?;
        for table in survey.altered() {
            let default = StatedDefault::read(conn, table, &survey.conventions).await?;
            plan.stated_defaults.extend(default);
        }
    }
    plan.report = report.clone();
    Ok(plan)
}

/// Job numbers recur when idmill's database is made again or restored.
async fn refuse_leftovers(conn: &mut Conn, plan: &Plan, report: &mut Report) -> Result<()> {
    let mut objections = Objections::default();
    for table in plan.helper_tables() {
        if Table::exists(conn, table).await? {
            objections.unsupported(format!(
                "{} is left from an earlier job of this number; enqueue the job again, or drop that table",
                table.label()
            ));
        }
    }
    objections.conclude(report)
}
