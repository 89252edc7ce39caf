//! SIGTERM and SIGINT ask for shutdown, a second one exits at once, and SIGHUP reloads.

use futures_util::StreamExt;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook_tokio::Signals;

use crate::{error::Result, work::Context};

/// Runs `work` with the signals handled.
pub async fn handling<T>(
    context: &Context,
    reload: impl Fn(),
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    let mut signals = Signals::new([SIGTERM, SIGINT, SIGHUP])?;
    let mut has_been_asked = false;
    let mut work = std::pin::pin!(work);
    loop {
        tokio::select! {
            outcome = &mut work => return outcome,
            Some(signal) = signals.next() => match signal {
                SIGHUP => reload(),
                _ if has_been_asked => {
                    tracing::warn!("second signal: exiting at once");
                    std::process::exit(128 + signal);
                }
                _ => {
                    tracing::info!("stopping once the work in hand is safe");
                    has_been_asked = true;
                    context.shutdown.cancel();
                }
            },
        }
    }
}
