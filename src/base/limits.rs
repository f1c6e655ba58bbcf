//! Bounds on what a file or a host can make rkefix hold. `docs/safety.md` states them for users.

const MIB: usize = 1 << 20;

/// An inventory, playbook, template or variables file.
pub const INPUT_FILE_BYTES: usize = 32 * MIB;
/// Values in one YAML file, with every alias expanded.
pub const YAML_NODES: usize = 2_000_000;
/// Text in one YAML file, with every alias expanded.
pub const YAML_TEXT_BYTES: usize = 64 * MIB;
pub const YAML_DEPTH: usize = 64;
/// Includes within includes, variables within variables, groups within groups.
pub const NESTING: usize = 16;
pub const HOSTS: usize = 100_000;
/// Names and host variables that the ranges of one inventory expand to, repeats included.
pub const RANGE_VALUES: usize = 2_000_000;
/// A host name that holds a range, as it is written.
pub const RANGE_NAME_BYTES: usize = 255;
pub const STEPS: usize = 10_000;
pub const LOOP_ITEMS: usize = 10_000;
/// Instructions that one template may execute.
pub const TEMPLATE_FUEL: u64 = 2_000_000;
/// Operators in one expression, and `elif` branches in one template.
pub const TEMPLATE_OPERATORS: usize = 1_000;
/// A file that is edited, rendered or shown as a diff. Larger ones are streamed and compared by hash.
pub const TEXT_FILE_BYTES: usize = 4 * MIB;
/// Each of a command's stdout and stderr.
pub const OUTPUT_BYTES: usize = 8 * MIB;
/// One line of the output that is shown for a failed command.
pub const SHOWN_LINE_BYTES: usize = 4 << 10;
/// The answer to one question, such as the names in a directory, or to one batch of file reads.
pub const ANSWER_BYTES: usize = 256 * MIB;
/// All answers to one request, which may read ahead for every step of a playbook.
pub const REPLY_BYTES: usize = 1024 * MIB;
/// Content that is spelt out in a request. A larger file is streamed, and is written alone.
pub const INLINE_BYTES: usize = 32 << 10;
/// The changes to files that travel in one request, and their content together.
pub const BATCH_WRITES: usize = 256;
pub const BATCH_BYTES: usize = MIB;
/// Entries under a directory that `state: absent` removes.
pub const REMOVED_ENTRIES: usize = 1_000;
/// What `doctor` reads of one line of a log.
pub const LOG_LINE_BYTES: usize = 16 << 10;
/// Hosts and images in one log that `doctor` tells apart.
pub const LOG_SUBJECTS: usize = 1_000;
/// Different errors in one log that `doctor` keeps. The oldest give way.
pub const LOG_ERRORS: usize = 256;
/// What an archive of evidence may unpack to, and one header in it.
pub const ARCHIVE_FILES: usize = 1_000_000;
pub const ARCHIVE_BYTES: u64 = 32 << 30;
pub const ARCHIVE_HEADER_BYTES: u64 = MIB as u64;
/// One host's folder in an archive of `rkefix collect`.
pub const ARCHIVE_HOST_BYTES: usize = 64 * MIB;
/// The logs and the certificates that are read from one archive of Rancher's log collector.
pub const ARCHIVE_LOGS: usize = 100;
/// Runs that a host's journal keeps.
pub const JOURNAL_RUNS: usize = 50;

pub fn in_mib(bytes: usize) -> String {
    format!("{} MiB", bytes / MIB)
}
