//! What Rancher does to its nodes. Pure: everything is read through a [`crate::host::View`].

pub mod checksum;
pub mod contact;
pub mod ownership;
