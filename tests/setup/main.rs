//! `acpscope setup`, on the built binaries, in a home folder of the test's own.
#![cfg(unix)]

#[path = "../support/mod.rs"]
mod support;

mod commands;
mod edits;
mod entries;
mod files;
mod home;
mod layouts;
mod own_path;
mod registry;
