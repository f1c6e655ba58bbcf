//! Reports for a pull-request comment. All that is not rkefix's own wording stands in code spans and fences, where it
//! can be no markup, link or mention.

use super::findings::{Report, listed};
use super::style::unstyled;
use super::{RunReport, text, word};

/// GitHub takes 65,536 characters in a comment.
const MOST_BYTES: usize = 60_000;
const MOST_BYTES_OF_BLOCK: usize = 12_000;

/// More backticks than the text has in a row, and at least `least`.
fn ticks(text: &str, least: usize) -> String {
    "`".repeat(text.split(|c| c != '`').map(|run| run.len() + 1).fold(least, usize::max))
}

fn code(text: &str) -> String {
    let (ticks, pad) = (ticks(text, 1), if text.contains('`') || text.is_empty() { " " } else { "" });
    format!("{ticks}{pad}{}{pad}{ticks}", text.replace('\n', " "))
}

fn block(language: &str, text: &str) -> String {
    let text = unstyled(text);
    let shown = text[..text.floor_char_boundary(MOST_BYTES_OF_BLOCK)].trim_end();
    let (fence, cut) =
        (ticks(shown, 3), if text.len() > MOST_BYTES_OF_BLOCK { "\n… cut; -o json has the rest" } else { "" });
    if shown.is_empty() { String::new() } else { format!("{fence}{language}\n{shown}{cut}\n{fence}\n\n") }
}

/// As many whole sections as fit a comment.
fn document(sections: Vec<String>) -> String {
    let mut text = String::new();
    for (index, section) in sections.iter().enumerate() {
        if text.len() + section.len() > MOST_BYTES {
            return text + &format!("**{} more sections do not fit.** `-o json` has them.\n", sections.len() - index);
        }
        text += section;
    }
    text.trim_end().to_owned() + "\n"
}

pub fn of_run(report: &RunReport, verbose: bool) -> String {
    let kind = if report.dry_run { "Dry run" } else { "Run" };
    let mut sections =
        vec![format!("## {kind} of {}: {}\n\n", code(&report.playbook), unstyled(&text::counts(report)))];
    let notes = |notes: &[_]| block("text", &notes.iter().map(|note| text::note(note, "")).collect::<String>());
    sections.extend([block("text", &text::problems(report)), notes(&report.notices)]);
    for (name, outcomes) in text::outcomes(report, verbose) {
        sections.push(format!("### {}\n\n", code(&name)));
        sections.extend(outcomes.iter().map(|outcome| {
            let diff = block("diff", outcome.diff.unwrap_or_default());
            format!("**{}**: {}\n\n{diff}{}", outcome.label, code(&outcome.hosts), notes(outcome.notes))
        }));
    }
    document(sections)
}

pub fn of_diagnosis(report: &Report) -> String {
    let mut sections = vec![format!("## rkefix doctor: {}\n\n", report.summary())];
    sections.extend(report.findings.iter().map(|entry| {
        let title = format!("{} {} on {}", word(entry.severity), code(entry.id), code(&listed(&entry.hosts)));
        format!("### {title}\n\n{}", block("text", &entry.body()))
    }));
    let gaps: Vec<String> = report.gaps().collect();
    sections.extend((!gaps.is_empty()).then(|| format!("### Not checked\n\n{}", block("text", &gaps.join("\n")))));
    document(sections)
}
