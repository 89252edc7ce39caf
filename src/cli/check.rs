//! `idmill check`

use super::{App, output};
use crate::{
    error::{Code, Result},
    inspect::check::{self, Findings, Verdict},
};

/// Settings that cannot be read are a finding like any other.
pub async fn run(app: Result<App>, is_json: bool) -> Result<()> {
    let Findings(findings) = match app {
        Ok(app) => check::check(&app.context).await,
        Err(error) => {
            let mut findings = Findings::default();
            findings.add("settings", "", Err(error));
            findings
        }
    };
    let printed = if is_json {
        output::json(&findings)
    } else {
        output::lines(findings.iter().filter_map(|finding| {
            let verdict = match finding.verdict {
                Verdict::Ok | Verdict::Warning if output::is_quiet() => return None,
                Verdict::Ok => "ok",
                Verdict::Warning => "warning",
                Verdict::Failed => "FAILED",
            };
            Some(format!(
                "{verdict:9}{:12}{}",
                finding.check, finding.message
            ))
        }))
    };
    match findings
        .iter()
        .filter(|finding| finding.verdict == Verdict::Failed)
        .count()
    {
        0 => printed,
        failed => Err(Code::InvalidRequest
            .because(format!("failed checks: {failed}"))
            .into()),
    }
}
