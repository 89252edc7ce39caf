//! `idmill completions` and `idmill man`

use std::path::Path;

use clap::Command;
use clap_complete::Shell;

use super::output;
use crate::error::Result;

pub fn completions(mut command: Command, shell: Shell) -> Result<()> {
    // The generator panics if it cannot write, as to a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "idmill", &mut script);
    output::line(String::from_utf8_lossy(&script).trim_end())
}

pub fn man(command: Command, folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder)?;
    Ok(clap_mangen::generate_to(command, folder)?)
}
