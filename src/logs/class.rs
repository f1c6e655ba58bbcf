//! The kinds of error that the kernel, Go and TLS report in the same words in every program.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    NoSpace,
    ReadOnly,
    PortInUse,
    Permission,
    ProgramMissing,
    UnknownFlag,
    BadSetting,
    Corrupt,
    DiskError,
    OutOfMemory,
    TooManyFiles,
    Unsupported,
    Tls,
    NotAuthorized,
    FileMissing,
    Name,
    Route,
    Refused,
    Timeout,
    Unavailable,
}

/// The wordings of each class, with ` | ` between them.
const WORDS: [(Class, &str); 20] = [
    (Class::NoSpace, "no space left on device | disk quota exceeded | disk is full | disk full"),
    (Class::ReadOnly, "read-only file system | read-only filesystem | readonly database"),
    (Class::PortInUse, "address already in use | port is already allocated"),
    (Class::Permission, "permission denied | operation not permitted | without desired file permission"),
    (Class::ProgramMissing, "executable file not found | command not found | status=203/EXEC"),
    (Class::UnknownFlag, "unknown flag | flag provided but not defined | unknown shorthand flag | unrecognized option"),
    (
        Class::BadSetting,
        "invalid configuration | invalid value | invalid argument \" | yaml: line | cannot unmarshal | toml: | \
         invalid CIDR | unknown field | invalid syntax | unrecognized feature gate | must be specified | must be set | \
         is no longer supported",
    ),
    (
        Class::Corrupt,
        "corrupt | checksum mismatch | crc mismatch | checksum error | image is malformed | invalid database | \
         unexpected end of JSON input | invalid character '\\x00' | structure needs cleaning | invalid tar header",
    ),
    (Class::DiskError, "input/output error | disk I/O error"),
    (Class::OutOfMemory, "cannot allocate memory | out of memory | 'oom-kill'"),
    (Class::TooManyFiles, "too many open files"),
    (
        Class::Unsupported,
        "operation not supported | protocol not supported | not supported by protocol | function not implemented | \
         exec format error | illegal instruction | no such device | unknown filesystem type | \
         missing kernel module",
    ),
    (
        Class::Tls,
        "x509: | tls: bad certificate | tls: failed to | tls: first record | tls: handshake failure | tls: unknown | \
         tls: private key | tls: expired | tls: internal error | SSL certificate problem | \
         HTTP response to HTTPS client",
    ),
    (
        Class::NotAuthorized,
        "unauthorized | 403 Forbidden | is forbidden | to provide credentials | authentication failed",
    ),
    (Class::FileMissing, "no such file or directory | not a directory | is a directory"),
    (Class::Name, "no such host | server misbehaving | could not resolve | failure in name resolution | : try again"),
    (Class::Route, "no route to host | network is unreachable | host is down | cannot assign requested address"),
    (Class::Refused, "connection refused | was refused | connection reset by peer"),
    (Class::Timeout, "i/o timeout | deadline exceeded | timed out | handshake timeout | Timeout exceeded"),
    (
        Class::Unavailable,
        "Internal Server Error | Service Unavailable | Bad Gateway | currently unable to handle | context canceled | \
         apiserver not ready | runtime core not ready",
    ),
];

static FINDER: LazyLock<(AhoCorasick, Vec<Class>)> = LazyLock::new(|| {
    let (words, classes): (Vec<_>, _) = Class::wordings().unzip();
    (AhoCorasick::builder().ascii_case_insensitive(true).build(words).expect("the words are constants"), classes)
});

impl Class {
    pub(super) fn wordings() -> impl Iterator<Item = (&'static str, Self)> {
        WORDS.iter().flat_map(|(class, words)| words.split(" | ").map(move |words| (words, *class)))
    }

    /// The class of the innermost error, which Go puts last, and where its words start.
    pub fn of(error: &str) -> Option<(Self, usize)> {
        let (finder, classes) = &*FINDER;
        // A retry that has given up adds its own timeout after the real error.
        let found = finder.find_overlapping_iter(error).map(|found| (classes[found.pattern()], found.start()));
        let (class, at) = found.max_by_key(|(class, at)| (!matches!(class, Self::Timeout | Self::Unavailable), *at))?;
        let before = &error[..at];
        let is_lookup = before.rsplit_once("lookup ").is_some_and(|(_, rest)| rest.contains(":53: "));
        Some(match class {
            Self::Route | Self::Refused | Self::Timeout if is_lookup => (Self::Name, at),
            Self::FileMissing if before.contains("exec ") || before.contains("exec: ") => (Self::ProgramMissing, at),
            _ => (class, at),
        })
    }

    /// Whether no fault of another program leads to it.
    pub fn is_no_consequence(self) -> bool {
        use Class::*;
        matches!(self, NoSpace | ReadOnly | PortInUse | ProgramMissing | UnknownFlag | DiskError)
    }

    /// Whether it stays until somebody repairs it. The others also show for a while in a normal start.
    pub fn is_lasting(self) -> bool {
        use Class::*;
        !matches!(self, NotAuthorized | FileMissing | Name | Route | Refused | Timeout | Unavailable)
    }
}
