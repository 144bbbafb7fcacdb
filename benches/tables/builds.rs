//! Has cargo build this benchmark again: in another profile, or against the release.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

use crate::harness::options::Result;
use crate::harness::program::{Program, output};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Profile {
    Bench,
    Dev,
    /// The dev profile of a game that optimises its dependencies.
    DevOptimised,
}

/// The dependencies that the scenes run. The usual `"*"` would leave out cotick, as a member of this workspace.
const OPTIMISED: [&str; 6] = [
    "cotick",
    "cotick-release",
    "slab",
    "smallvec",
    "koryto",
    "thunderdome",
];

pub fn program(table: &'static str, profile: Profile, on_release: bool) -> Result<Program> {
    let version = if on_release { "release" } else { "tree" };
    Ok(Program {
        path: match (profile, on_release) {
            (Profile::Bench, false) => env::current_exe()?,
            _ => build(profile, on_release)?,
        },
        table: Some(table),
        label: format!("{table}.{version}.{profile:?}"),
    })
}

fn build(profile: Profile, on_release: bool) -> Result<PathBuf> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(env!("CARGO_MANIFEST_DIR"));
    cargo.args([
        "rustc",
        "--quiet",
        "--bench=tables",
        "--message-format=json-render-diagnostics",
    ]);
    cargo.arg(match profile {
        Profile::Bench => "--profile=bench",
        Profile::Dev | Profile::DevOptimised => "--profile=dev",
    });
    if profile == Profile::DevOptimised {
        cargo
            .args(OPTIMISED.map(|name| format!("--config=profile.dev.package.{name}.opt-level=3")));
    }
    if cfg!(feature = "save") {
        cargo.arg("--features=save");
    }
    if on_release {
        cargo.args(["--", "--cfg=on_release"]);
    }
    let executable = |line| {
        let message: Value = serde_json::from_str(line).ok()?;
        message["executable"].as_str().map(PathBuf::from)
    };
    let messages = output(&mut cargo)?;
    Ok(messages
        .lines()
        .find_map(executable)
        .ok_or("cargo built no program")?)
}
