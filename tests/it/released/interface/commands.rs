//! Commands, arguments and flags, as `-h` lists them.

use super::Facts;
use crate::released::program::Program;

pub fn observe(program: &Program) -> Facts {
    let mut facts = Facts::new();
    let mut commands = vec![String::new()];
    while let Some(command) = commands.pop() {
        let help = program.command(&format!("{command} -h")).succeeds().stdout;
        let mut add = |fact: String| facts.insert(format!("idmill{command}: {fact}"));
        for entry in entries(&help, "Commands:") {
            let name = entry.split(' ').next().unwrap();
            add(format!("command {name}"));
            if name != "help" {
                commands.push(format!("{command} {name}"));
            }
        }
        for (position, entry) in entries(&help, "Arguments:").iter().enumerate() {
            let name = format!("argument {}", position + 1);
            let form = entry.split(' ').next().unwrap();
            let traits = [
                form.starts_with('[').then(|| "is optional".to_owned()),
                form.ends_with("...").then(|| "may be repeated".to_owned()),
            ];
            for fact in traits.into_iter().flatten().chain(notes(entry)) {
                add(format!("{name} {fact}"));
            }
            add(name);
        }
        for entry in entries(&help, "Options:") {
            let (short, rest) = entry.split_at(entry.find("--").unwrap());
            let mut words = rest.split(' ');
            let name = words.next().unwrap();
            add(
                match words.next().is_some_and(|word| word.starts_with('<')) {
                    true => format!("{name} takes a value"),
                    false => format!("{name} is a switch"),
                },
            );
            let short = short
                .strip_suffix(", ")
                .map(|short| format!("is also {short}"));
            for fact in short.into_iter().chain(notes(&entry)) {
                add(format!("{name} {fact}"));
            }
        }
    }
    facts
}

/// The entries under a heading, each on one line. An entry's further lines are indented deeper.
fn entries(help: &str, heading: &str) -> Vec<String> {
    let lines = help.lines().skip_while(|line| *line != heading).skip(1);
    let mut entries: Vec<Vec<&str>> = Vec::new();
    for line in lines.take_while(|line| !line.is_empty()) {
        if !line.starts_with(&" ".repeat(7)) {
            entries.push(Vec::new());
        }
        entries.last_mut().unwrap().extend(line.split_whitespace());
    }
    entries.iter().map(|words| words.join(" ")).collect()
}

/// What an entry says in square brackets. A default of several words is prose, which may change.
fn notes(entry: &str) -> Vec<String> {
    let mut facts = Vec::new();
    for note in entry.split(" [").filter_map(|rest| rest.split_once(']')) {
        let (verb, values) = match note.0.split_once(": ") {
            Some(("default", value)) if !value.contains(' ') => ("defaults to", value),
            Some(("possible values", values)) => ("may be", values),
            Some(("alias" | "aliases", names)) => ("is also", names),
            _ => continue,
        };
        facts.extend(values.split(", ").map(|value| format!("{verb} {value}")));
    }
    facts
}
