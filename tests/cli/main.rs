//! The binary against this machine's own `sh`. These tests need no root, lab or network.

mod always;
mod bad_input;
mod batches;
mod bootstrap_files;
mod bundles;
mod certs;
mod ci;
mod crashes;
mod daily_use;
mod docs;
mod doctor;
mod edits;
mod events;
mod exec;
mod fetch;
mod imports;
#[cfg(feature = "lab")]
mod labels;
mod language;
mod layers;
#[cfg(feature = "lab")]
mod node_prep;
mod orphaned_commands;
mod properties;
mod released;
mod reports;
mod rke2_config;
#[cfg(feature = "lab")]
mod rust_coreutils;
mod safety;
mod scripted;
mod secrets;
mod shared_probes;
mod sizes;
mod snapshots;
mod stages;
mod status;
mod sudo;
#[path = "../support/mod.rs"]
mod support;
