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
const DEPENDENCIES: [&str; 6] = [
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
    if profile != Profile::Bench {
        // A game has full debug information, which takes a fifth more instructions. This workspace has less.
        let level = if profile == Profile::Dev { 0 } else { 3 };
        cargo.arg("--config=profile.dev.package.cotick-benches.debug=true");
        for name in DEPENDENCIES {
            cargo.arg(format!("--config=profile.dev.package.{name}.debug=true"));
            cargo.arg(format!(
                "--config=profile.dev.package.{name}.opt-level={level}"
            ));
        }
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
