//! Runs the cases in `tests/shapes`, a folder each, on the plain and the hostile servers, and those
//! that are not refused with the log and with triggers:
//!
//! - `schema.sql` builds the tables, in `{a}` (the current schema) and `{b}`.
//! - `case.json` has the job's `spec`, and either the `mapped` columns with the key first, or the
//!   `code` and the `phrases` of the refusal. With several `keys`, `mapped` has a list for each.
//!   A mapped column holds its IDs as the spec says, and becomes BIGINT unless `types` gives it
//!   `same`, a type, or a least length such as `varchar(99..)`. `generator` has the options of the
//!   job's own generator. `needs_triggers_on` lists the servers whose log cannot serve for the case,
//!   where the choice is then left to idmill. `refuses_new_rows_on` lists those on which a key cannot
//!   be attached.
//! - `writes.sql`, if any, is what the application does between the copy and the cut-over. In a
//!   case that is refused, it is the cause.
//! - `after.sql`, if any, runs after the cut-over, and each row that it selects must be 1.
//!
//! [`crate::kinds`] takes the same cases through the other kinds of job.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Twins;
use super::expected::Expected;
use crate::support::{Capture, Db};

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/shapes")
}

/// A case, built in a pair of twins.
pub struct Shape {
    pub twins: Twins,
    pub case: Value,
    folder: PathBuf,
}

impl Shape {
    pub fn build(db: Db, name: &str) -> Self {
        let folder = folder().join(name);
        let read = |file: &str| std::fs::read_to_string(folder.join(file)).unwrap();
        let mut shape = Self {
            twins: Twins::new(db, &read("schema.sql"), &[]),
            case: serde_json::from_str(&read("case.json")).unwrap(),
            folder,
        };
        shape.twins.folds_case = shape.case["folds_case"] == true;
        if shape.lists_this_server("needs_triggers_on") {
            let capture = &mut shape.twins.db.capture;
            capture.take_if(|capture| *capture == Capture::Log);
        }
        if let Some(options) = shape.case["generator"].as_str() {
            shape.twins.add_generator(&format!("own {options}"));
        }
        shape
    }

    pub fn read(&self, file: &str) -> Option<String> {
        std::fs::read_to_string(self.folder.join(file)).ok()
    }

    fn strings(&self, field: &str) -> Vec<&str> {
        let items = self.case[field].as_array().into_iter().flatten();
        items.map(|item| item.as_str().unwrap()).collect()
    }

    pub fn lists_this_server(&self, field: &str) -> bool {
        let server = format!("{:?}", self.twins.flavour()).to_lowercase();
        self.strings(field).contains(&server.as_str())
    }

    /// Enqueues a rekey from the case's generator. No daemon may be running yet.
    pub fn enqueue_rekey(&self, spec: Value) -> i64 {
        let job = self.twins.enqueue(spec);
        if self.case["generator"].is_string() {
            self.twins.exec(format!(
                "UPDATE id_jobs SET generator = 'own' WHERE id = {job}"
            ));
        }
        job
    }
}

fn run(db: Db, name: &str) {
    let shape = Shape::build(db, name);
    let (twins, case) = (&shape.twins, &shape.case);
    let read = |file: &str| shape.read(file);
    let job = shape.enqueue_rekey(case["spec"].clone());
    let _daemon = twins.idmill(&["run"]).spawn();
    if let Some(code) = case["code"].as_str() {
        if let Some(writes) = read("writes.sql") {
            twins.wait(job, "ready");
            twins.both(&writes);
            twins.exec(format!(
                "UPDATE id_jobs SET command = 'cutover' WHERE id = {job} AND state = 'ready'"
            ));
        }
        twins.assert_fails(job, code, &shape.strings("phrases"));
        return twins.assert_untouched();
    }
    twins.wait(job, "ready");
    for map in Expected::of(job, case).maps() {
        let disorder = format!(
            "SELECT COUNT(*) FROM (
               SELECT new_id, LAG(new_id) OVER (ORDER BY old_id) AS previous FROM {map}
               WHERE CAST(new_id AS BINARY) <> CAST(old_id AS BINARY)) m
             WHERE previous >= new_id"
        );
        assert_eq!(
            twins.int(disorder),
            0,
            "new IDs follow the order of the old keys in {map}"
        );
    }
    if let Some(writes) = read("writes.sql") {
        twins.both(&writes);
    }
    twins.command(job, "cutover");
    twins.assert_rekeyed_as(job, case);
    if let Some(after) = read("after.sql") {
        let answers = twins
            .session(&twins.live)
            .lines(twins.expand(&twins.live, &after));
        assert!(
            !answers.is_empty() && answers.iter().all(|answer| answer == "1"),
            "{answers:?}"
        );
    }
}

macro_rules! shapes {
    ($($refused:ident),* $(,)?; $($name:ident),*) => {
        $(
            fn $name(db: Db) {
                run(db, stringify!($name));
            }
            capturing!(everywhere [log triggers]: $name);
        )*

        $(
            fn $refused(db: Db) {
                run(db, stringify!($refused));
            }
            everywhere!($refused);
        )*

        #[test]
        fn every_folder_is_a_test() {
            let entries = std::fs::read_dir(folder()).unwrap();
            let mut found: Vec<_> = entries.map(|entry| entry.unwrap().file_name()).collect();
            found.sort();
            let mut listed = [$(stringify!($name),)* $(stringify!($refused)),*];
            listed.sort();
            assert_eq!(found, listed);
        }
    };
}

/// Calls a macro with the names of the cases that are not refused, after its other arguments.
macro_rules! with_accepted_shapes {
    ($callee:ident!($($argument:tt)*)) => {
        $callee!(
            $($argument)*
            a_key_returns_by_cascade,
            awkward_triggers_and_constraints,
            binary_uuid_key,
            cascades_from_outside,
            checks,
            child_key_types,
            child_keyed_by_the_reference,
            children_in_other_schemas,
            circular_references,
            column_types,
            composite_foreign_keys,
            computed_from_bad_values,
            computed_values,
            conditional_references,
            empty_tables,
            fulltext,
            generated_not_null,
            identifiers,
            ids_as_text,
            ids_in_json,
            ids_in_lists,
            ids_in_patterns,
            key_beside_an_id,
            key_that_is_not_primary,
            keys_below_a_bound,
            many_references,
            negative_and_zero_keys,
            neighbouring_ids,
            nullable_and_partitioned_keys,
            orphans_kept,
            orphans_kept_in_text,
            own_counters_and_index_names,
            parents_come_and_go,
            partitions,
            references_beside_a_type,
            self_reference,
            several_keys,
            string_key,
            tables_without_keys,
            timestamp_defaults,
            timestamp_key,
            triggers_and_views,
            unique_values_change_hands,
            unsigned_keys,
            uuid_key,
            uuid_morphs_and_collations,
            values_that_look_like_sql,
            wider_than_a_page
        );
    };
}
pub(crate) use with_accepted_shapes;

with_accepted_shapes!(shapes!(
    refused_broken_trigger,
    refused_by_a_check_on_the_key,
    refused_by_a_narrow_generated_column,
    refused_by_a_row_that_new_ids_make_too_wide,
    refused_by_an_overflow_that_new_ids_cause,
    refused_composite_key,
    refused_for_many_reasons,
    refused_forms_in_keys,
    refused_key_beside_an_id,
    refused_key_in_the_generators_future,
    refused_late_unreadable_value,
    refused_list_that_outgrows_its_column,
    refused_orphans,
    refused_orphans_out_of_range,
    refused_other_collations,
    refused_polymorphic_references,
    refused_string_orphans,
    refused_unreadable_values,
    refused_unsound_foreign_key,
    refused_untraceable_cascades;
));
