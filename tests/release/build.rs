//! Unpacks the release's source from the repository's history.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

/// The commit of the latest release.
const RELEASE: &str = "2446868";

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let archive = out.join("release.tar");

    let mut git = Command::new("git");
    git.args(["-C", "../..", "archive", "--output"]);
    git.arg(&archive).args([RELEASE, "src"]);
    assert!(
        git.status().expect("git is needed").success(),
        "the history lacks release {RELEASE}; in a shallow clone, run `git fetch --unshallow`"
    );

    let mut tar = Command::new("tar");
    tar.arg("-xf").arg(&archive).arg("-C").arg(&out);
    assert!(tar.status().expect("tar is needed").success());

    // A file that `include!` reads cannot have inner attributes or inner doc comments.
    let root = out.join("src/lib.rs");
    let source = fs::read_to_string(&root).expect("the release has a src/lib.rs");
    let items: Vec<_> = (source.lines())
        .filter(|line| !line.starts_with("//!") && !line.starts_with("#!["))
        .collect();
    fs::write(&root, items.join("\n")).expect("OUT_DIR can be written");
}
