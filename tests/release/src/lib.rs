//! The latest release of cotick. The build script takes its source from the repository's history.

include!(concat!(env!("OUT_DIR"), "/src/lib.rs"));
