//! What each command does to a job as it stands.

use super::{Command, Kind, Stage, State};

/// Starts the note on a command that does not apply. A later note replaces an earlier one.
pub const IGNORED: &str = "[ignored ";

#[derive(Debug, PartialEq, Eq)]
pub enum Effect {
    Enter(State),
    Retry,
    RememberCutover,
    Undo,
    Nothing,
}

/// `stage` is `None` until a table job has started. An error says why the command does not apply.
pub fn effect(
    command: Command,
    kind: Kind,
    state: State,
    stage: Option<Stage>,
) -> Result<Effect, String> {
    use Command::{Cancel, Cutover, Pause, Resume, Retry};
    match (command, state, stage) {
        (Retry, State::Failed, _) => Ok(Effect::Retry),
        (Retry, ..) => Err(format!("the job is {state}, not failed")),
        (Resume, State::Paused, None) => Ok(Effect::Enter(State::Pending)),
        (Resume, State::Paused, Some(_)) => Ok(Effect::Enter(State::Running)),
        (Resume, ..) => Err(format!("the job is {state}, not paused")),
        (Cutover, ..) if !kind.has_cutover() => {
            Err("only a rekey, widen, remap or revert has a cut-over".into())
        }
        _ if state.has_ended() => Err(format!("the job is already {state}")),
        (Cancel, _, Some(Stage::Undoing)) => Ok(Effect::Nothing),
        (_, _, Some(Stage::Undoing)) => Err("the job is being undone".into()),
        (Cutover, ..) => Ok(Effect::RememberCutover),
        (_, _, Some(Stage::Irreversible)) => Err("the job is past its point of no return".into()),
        (Pause, State::Paused, _) => Err("the job is already paused".into()),
        (Pause, ..) => Ok(Effect::Enter(State::Paused)),
        (Cancel, _, None) => Ok(Effect::Enter(State::Cancelled)),
        (Cancel, _, Some(_)) => Ok(Effect::Undo),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The arrows under "States and commands" in `docs/sql.md`, less what the text below them
    /// rules out past the point of no return. A job that is being undone can only go on to its end.
    /// `-` is a command that does not apply, and `undo` leads to `cancelled`.
    const MANUAL: &str = "
        command state      unstarted working  gated    irreversible undoing ended
        pause   pending    paused    paused   paused   -            -       paused
        pause   running    paused    paused   paused   -            -       paused
        pause   ready      paused    paused   paused   -            -       paused
        pause   paused     -         -        -        -            -       -
        pause   done       -         -        -        -            -       -
        pause   failed     -         -        -        -            -       -
        pause   cancelled  -         -        -        -            -       -
        resume  pending    -         -        -        -            -       -
        resume  running    -         -        -        -            -       -
        resume  ready      -         -        -        -            -       -
        resume  paused     pending   running  running  running      running running
        resume  done       -         -        -        -            -       -
        resume  failed     -         -        -        -            -       -
        resume  cancelled  -         -        -        -            -       -
        cancel  pending    cancelled undo     undo     -            nothing undo
        cancel  running    cancelled undo     undo     -            nothing undo
        cancel  ready      cancelled undo     undo     -            nothing undo
        cancel  paused     cancelled undo     undo     -            nothing undo
        cancel  done       -         -        -        -            -       -
        cancel  failed     -         -        -        -            -       -
        cancel  cancelled  -         -        -        -            -       -
        retry   pending    -         -        -        -            -       -
        retry   running    -         -        -        -            -       -
        retry   ready      -         -        -        -            -       -
        retry   paused     -         -        -        -            -       -
        retry   done       -         -        -        -            -       -
        retry   failed     retry     retry    retry    retry        retry   retry
        retry   cancelled  -         -        -        -            -       -
        cutover pending    remember  remember remember remember     -       remember
        cutover running    remember  remember remember remember     -       remember
        cutover ready      remember  remember remember remember     -       remember
        cutover paused     remember  remember remember remember     -       remember
        cutover done       -         -        -        -            -       -
        cutover failed     -         -        -        -            -       -
        cutover cancelled  -         -        -        -            -       -";

    fn cells() -> Vec<(Command, State, Option<Stage>, Option<Effect>)> {
        let mut rows = MANUAL.trim().lines().map(str::split_whitespace);
        let stage = |word: &str| (word != "unstarted").then(|| word.parse().unwrap());
        let stages: Vec<Option<Stage>> = rows.next().unwrap().skip(2).map(stage).collect();
        let mut cells = Vec::new();
        for mut row in rows {
            let command = row.next().unwrap().parse().unwrap();
            let state = row.next().unwrap().parse().unwrap();
            for (stage, word) in stages.iter().zip(row) {
                let effect = match word {
                    "-" => None,
                    "retry" => Some(Effect::Retry),
                    "remember" => Some(Effect::RememberCutover),
                    "undo" => Some(Effect::Undo),
                    "nothing" => Some(Effect::Nothing),
                    state => Some(Effect::Enter(state.parse().unwrap())),
                };
                cells.push((command, state, *stage, effect));
            }
        }
        cells
    }

    #[test]
    fn every_command_does_what_the_manual_says() {
        use strum::VariantNames;
        let (commands, states) = (Command::VARIANTS.len(), State::VARIANTS.len());
        assert_eq!(
            cells().len(),
            commands * states * (1 + Stage::VARIANTS.len())
        );
        for kind in Kind::VARIANTS {
            for (command, state, stage, wanted) in cells() {
                // The manual gives a cut-over to every kind but these.
                let has_cutover = !["allocate", "backfill"].contains(kind);
                let wanted = wanted.filter(|_| has_cutover || command != Command::Cutover);
                let found = effect(command, kind.parse().unwrap(), state, stage).ok();
                assert_eq!(found, wanted, "{command} of a {state} {kind} at {stage:?}");
            }
        }
    }

    #[test]
    fn a_refusal_names_its_cause() {
        for (case, cause) in [
            ("retry rekey done ended", "is done, not failed"),
            ("resume backfill running working", "is running, not paused"),
            ("cutover backfill running working", "only a rekey"),
            ("cancel rekey failed ended", "already failed"),
            ("pause rekey paused working", "already paused"),
            ("pause rekey running undoing", "being undone"),
            ("pause rekey running irreversible", "point of no return"),
            ("cancel rekey running irreversible", "point of no return"),
        ] {
            let words = Vec::from_iter(case.split(' '));
            let (command, kind) = (words[0].parse().unwrap(), words[1].parse().unwrap());
            let (state, stage) = (words[2].parse().unwrap(), words[3].parse().unwrap());
            let why = effect(command, kind, state, Some(stage)).unwrap_err();
            assert!(why.contains(cause), "{case}: {why}");
        }
    }
}
