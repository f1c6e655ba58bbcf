//! `rkefix schema`, `completions` and `man`: files for editors, shells and packages.

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::{Console, Exit, Outcome};
use crate::base::diagnostic::Diagnostic;

#[derive(Args)]
#[command(after_help = "\
Examples:
  rkefix schema playbook >playbook.schema.json
Then start a playbook with: # yaml-language-server: $schema=playbook.schema.json")]
pub struct Schema {
    /// The kind of file
    #[arg(default_value = "playbook")]
    of: Subject,
}

#[derive(Clone, Copy, ValueEnum)]
enum Subject {
    Playbook,
    Inventory,
}

#[derive(Args)]
#[command(after_help = "\
Examples:
  rkefix completions bash >~/.local/share/bash-completion/completions/rkefix
  rkefix completions fish >~/.config/fish/completions/rkefix.fish")]
pub struct Completions {
    shell: clap_complete::Shell,
}

#[derive(Args)]
#[command(after_help = "Examples:\n  rkefix man | man -l -\n  rkefix man ~/.local/share/man/man1")]
pub struct Man {
    /// Write a page for each command here, instead of the main page to stdout
    directory: Option<PathBuf>,
}

pub fn schema(arguments: &Schema, console: &Console) -> Outcome {
    console.print_json(&match arguments.of {
        Subject::Playbook => crate::cli::schema::playbook(),
        Subject::Inventory => crate::cli::schema::inventory(),
    });
    Ok(Exit::Done)
}

pub fn completions(arguments: &Completions, mut command: clap::Command, console: &Console) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut command, "rkefix", &mut script);
    console.print(&String::from_utf8_lossy(&script));
    Ok(Exit::Done)
}

pub fn man(arguments: &Man, command: clap::Command, console: &Console) -> Outcome {
    let mut page = Vec::new();
    let written = match &arguments.directory {
        Some(directory) => {
            std::fs::create_dir_all(directory).and_then(|()| clap_mangen::generate_to(command, directory))
        }
        None => clap_mangen::Man::new(command).render(&mut page),
    };
    written.map_err(|error| Diagnostic::new(format!("cannot write the manual: {error}")))?;
    console.print(&String::from_utf8_lossy(&page));
    Ok(Exit::Done)
}
