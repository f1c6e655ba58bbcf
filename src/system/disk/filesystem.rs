//! The mounted filesystem that holds a path.

use serde::{Deserialize, Serialize};

use super::{Size, unsupported};
use crate::host::{Command, Halt, View};

#[derive(Clone, Debug, PartialEq)]
pub struct Filesystem {
    pub mount_point: String,
    pub kind: String,
    /// `major:minor`.
    pub device_number: String,
}

/// The kubelet evicts pods below the first share of free space, and goes on until there is the second.
pub const PRESSURE_PERCENT: std::ops::Range<u64> = 5..15;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Space {
    #[serde(with = "Bytes")]
    pub size: Size,
    #[serde(with = "Bytes")]
    pub available: Size,
    /// 0 where the filesystem has no fixed number.
    pub inodes: u64,
    pub free_inodes: u64,
}

/// A size is stored as a number, and not as users write it.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Size")]
struct Bytes(u64);

impl Space {
    pub fn percent_free(&self) -> u64 {
        (u128::from(self.available.0) * 100 / u128::from(self.size.0.max(1))).min(100) as u64
    }
}

impl Filesystem {
    /// One for each device, however many of the paths it holds. A path need not exist yet.
    pub fn holding(view: &View, paths: &[&str]) -> Result<Vec<Self>, Halt> {
        let resolved: Vec<_> = paths.iter().map(|path| view.resolve(path)).collect();
        let parse = |table: &[u8]| String::from_utf8_lossy(table).lines().filter_map(Self::parse).collect::<Vec<_>>();
        let mounts = view.read_as("/proc/1/mountinfo", parse)?.unwrap_or_default();
        let mut found: Vec<Self> = Vec::new();
        for path in resolved {
            let path = path? + "/";
            // Of mounts on one point, the last is on top.
            let holds = |mount: &&Self| path.starts_with(&crate::host::join(&mount.mount_point, ""));
            let mount = mounts.iter().filter(holds).max_by_key(|mount| mount.mount_point.len());
            let mount = mount.ok_or_else(|| Halt::fail(format!("no mounted filesystem holds {path}")))?;
            if !found.iter().any(|known| known.device_number == mount.device_number) {
                found.push(mount.clone());
            }
        }
        Ok(found)
    }

    fn parse(line: &str) -> Option<Self> {
        let (mount, source) = line.split_once(" - ")?;
        let fields: Vec<&str> = mount.split(' ').collect();
        let mount_point = fields.get(4)?.replace("\\040", " ").replace("\\011", "\t").replace("\\134", "\\");
        Some(Self { mount_point, kind: source.split(' ').next()?.to_owned(), device_number: fields[2].to_owned() })
    }

    /// The size that the filesystem believes its device to have, and the command that makes it take all of it.
    pub(super) fn size_and_growth(&self, view: &View, device: &str) -> Result<(Size, Command), Halt> {
        let (report, labels, grow) = match &*self.kind {
            "xfs" => (
                Command::argv(["xfs_growfs", "-n", &self.mount_point]),
                ["bsize=", "blocks="],
                Command::argv(["xfs_growfs", "-d", &self.mount_point]),
            ),
            "ext4" | "ext3" => (
                Command::argv(["dumpe2fs", "-h", device]),
                ["\nBlock size:", "\nBlock count:"],
                Command::argv(["resize2fs", device]),
            ),
            other => return Err(unsupported(format!("it is {other}, and only XFS and ext4 are supported"))),
        };
        let output = view.inspect(&report)?;
        let text = output.stdout.split_once("\ndata ").map_or(&*output.stdout, |(_, data)| data);
        let number = |label| {
            text.split_once(label)?.1.trim_start().split(|c: char| !c.is_ascii_digit()).next()?.parse::<u64>().ok()
        };
        let size = number(labels[0]).zip(number(labels[1])).and_then(|(block, count)| block.checked_mul(count));
        let failure = || {
            crate::host::Problem::new(format!("`{}` did not give the filesystem's size", report.program))
                .evidence(output.last_lines())
        };
        Ok((Size(size.ok_or_else(failure)?), grow))
    }

    pub fn space(&self, view: &View) -> Result<Space, Halt> {
        let output = view.inspect(&Command::argv(["stat", "-f", "-c", "%S %b %a %c %d", &self.mount_point]))?;
        match output
            .require(&[0])?
            .stdout
            .split_whitespace()
            .filter_map(|word| word.parse::<u64>().ok())
            .collect::<Vec<_>>()[..]
        {
            [block, total, available, inodes, free_inodes] => {
                let bytes = |blocks: u64| Size(block.saturating_mul(blocks));
                Ok(Space { size: bytes(total), available: bytes(available), inodes, free_inodes })
            }
            _ => Err(Halt::fail(format!("cannot measure {}", self.mount_point))),
        }
    }
}
