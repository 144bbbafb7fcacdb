//! The latest release of cotick. The build script takes its source from the repository's history.

#![allow(warnings, reason = "released code cannot be changed")]

include!(concat!(env!("OUT_DIR"), "/src/lib.rs"));
