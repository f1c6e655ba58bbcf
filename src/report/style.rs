//! Colours and columns. The output stream strips the colours where they are not wanted.

use std::fmt::Display;

use anstyle::{AnsiColor, Style};

use super::{HostStatus, StepStatus};

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const NOTICE: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();
pub const ASIDE: Style = AnsiColor::Cyan.on_default();

pub fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

pub fn of_host(status: HostStatus) -> Style {
    match status {
        HostStatus::Ok => GOOD,
        HostStatus::Changed | HostStatus::NotAttempted => NOTICE,
        HostStatus::Skipped => DIM,
        HostStatus::Failed | HostStatus::RolledBack | HostStatus::Refused | HostStatus::Unreachable => BAD,
    }
}

pub fn of_step(status: StepStatus) -> Style {
    match status {
        StepStatus::Ok => GOOD,
        StepStatus::Changed => NOTICE,
        StepStatus::Maybe => ASIDE,
        StepStatus::Skipped => DIM,
        StepStatus::Failed | StepStatus::Unknown => BAD,
    }
}

/// Aligned columns under a heading, each row in its own style.
pub fn table<const N: usize>(heading: [&str; N], rows: &[(Style, [String; N])]) -> String {
    let heading = (BOLD, heading.map(String::from));
    let all = || std::iter::once(&heading).chain(rows);
    let widths: [usize; N] =
        std::array::from_fn(|column| all().map(|(_, row)| row[column].chars().count()).max().unwrap_or(0).min(200));
    let line = |(style, row): &(Style, [String; N])| {
        let cells: Vec<String> = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        paint(*style, cells.join("  ").trim_end()) + "\n"
    };
    all().map(line).collect()
}

/// `1 host`, `2 hosts`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A list of hosts that stays short however many there are.
pub fn host_list(names: &[&str]) -> String {
    const SHOWN: usize = 8;
    let folded = crate::inventory::fold_names(names);
    match folded.len() {
        listed if listed == names.len() && listed <= SHOWN => folded.join(", "),
        listed if listed <= SHOWN => format!("{} ({})", folded.join(", "), counted(names.len(), "host")),
        _ => format!("{}, … ({})", folded[..SHOWN].join(", "), counted(names.len(), "host")),
    }
}
