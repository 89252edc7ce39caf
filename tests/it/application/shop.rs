//! The shop's tables and processes.

use std::collections::HashSet;
use std::mem::discriminant;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::checker::{Outage, check};
use super::ledger::{self, Entry, VIEWS};
use crate::support::*;

/// The models whose keys the jobs work on.
pub const MODELS: [&str; 3] = ["customer", "order", "product"];

/// How the keys, and the columns that refer to them, are declared.
#[derive(Clone, Copy)]
pub enum Keys {
    Int,
    Bigint,
}

pub struct Shop {
    pub schema: String,
    pub tables: Conn,
    url: String,
    ledgers: TempDir,
}

impl Shop {
    pub fn install(db: &Db, keys: Keys) -> Self {
        let schema = db.schema("shop");
        // Calling `id_next` is all that it may do with idmill's database.
        let grants = [
            format!("ALL ON {schema}.*"),
            format!("EXECUTE ON {}.*", db.name),
        ];
        let account = db.account("shop", "secret", &[&grants[0], &grants[1]]);
        let mut url: url::Url = account.parse().unwrap();
        url.set_path(&schema);
        let tables = db.connect();
        tables.exec(format!("USE {schema}"));
        let shop = Self {
            schema,
            tables,
            url: url.into(),
            ledgers: TempDir::new().unwrap(),
        };
        stdout_of(shop.command(keys, "install").arg(shop.ledgers.path()));
        shop
    }

    pub fn command(&self, models: Keys, name: &str) -> Command {
        let field = match models {
            Keys::Int => "AutoField",
            Keys::Bigint => "BigAutoField",
        };
        let mut command = tool("django");
        command.current_dir(repository().join("tests/clients"));
        command.args(["-B", "-m", "shop", &self.url, field, name]);
        command
    }

    /// Starts four workers, whose models have `BigAutoField`, and waits until they are at work.
    pub fn open(&self) -> Workers {
        self.deploy(["", "", "", ""])
    }

    /// The same, with an expression for each worker that is to supply IDs.
    pub fn deploy(&self, id_functions: [&str; 4]) -> Workers {
        let mut command = self.command(Keys::Bigint, "serve");
        command.arg(self.ledgers.path()).args(id_functions);
        let workers = Workers(command.stdin(Stdio::piped()).spawn().unwrap());
        self.wait_for_every_view();
        workers
    }

    /// Waits until each view has succeeded once more.
    pub fn wait_for_every_view(&self) {
        self.wait_for("every view to succeed", |entries| {
            let served = entries.iter().filter(|entry| entry.error.is_none());
            HashSet::<_>::from_iter(served.map(|entry| discriminant(&entry.request))).len() == VIEWS
        });
    }

    /// Waits until the requests that start from now on meet a condition.
    pub fn wait_for(&self, what: &str, condition: impl Fn(&[Entry]) -> bool) {
        let start = ledger::now();
        wait_until(what, || {
            // Reading the ledgers without a pause would take a core from the workers.
            std::thread::sleep(std::time::Duration::from_millis(200));
            let ledger = self.ledger();
            condition(&ledger[ledger.partition_point(|entry| entry.start < start)..])
        });
    }

    pub fn ledger(&self) -> Vec<Entry> {
        ledger::read(self.ledgers.path())
    }

    #[track_caller]
    pub fn assert_sound(&self, outages: &[Outage]) {
        let faults = check(&self.tables, &self.ledger(), outages);
        let all = [faults.wrong_answers, faults.wrong_rows, faults.failures].concat();
        let times = Vec::from_iter(outages.iter().map(|outage| &outage.time));
        assert!(
            all.is_empty(),
            "with outages at {times:.3?}:\n{}",
            all.join("\n")
        );
    }

    /// The three keys for a job's spec, each with its share of the generic relation.
    pub fn keys(&self) -> Value {
        let key = |model: &str| {
            let content_type = self.tables.int(format!(
                "SELECT id FROM django_content_type WHERE model = '{model}'"
            ));
            json!({
                "table": format!("{}.shop_{model}", self.schema),
                "references": [{
                    "column": format!("{}.shop_note.object_id", self.schema),
                    "where": {"content_type_id": content_type},
                }],
            })
        };
        json!(MODELS.map(key))
    }

    /// Such as `shop_order.id bigint auto_increment`, for those keys and all that refers to them.
    pub fn key_columns(&self) -> Vec<String> {
        self.tables.lines(
            "SELECT CONCAT_WS(' ', CONCAT(table_name, '.', column_name), data_type, NULLIF(extra, ''))
             FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name LIKE 'shop%'
               AND (column_name IN ('customer_id', 'order_id', 'product_id', 'object_id')
                 OR column_name = 'id' AND table_name IN ('shop_customer', 'shop_order', 'shop_product'))
             ORDER BY 1",
        )
    }
}

/// They finish their requests and end when their input does, so they cannot outlive the test.
pub struct Workers(Child);

impl Drop for Workers {
    fn drop(&mut self) {
        // This closes the input.
        let status = self.0.wait().unwrap();
        assert!(
            status.success() || std::thread::panicking(),
            "a worker has crashed"
        );
    }
}
