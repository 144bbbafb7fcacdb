//! The manual. Start with the [`tutorial`], and read the [`pitfalls`] once.
//!
//! This module holds only documentation, and cannot be imported.
//!
//! # Files in the repository
//!
//! A link to an example, a test, the benchmarks or the page on Bevy leads here, as those are not part of these
//! pages. They are in cotick's repository, under `examples`, `tests` and `docs`. The examples that
//! need no engine are in the package too.

// The pages link to each other by reference, as `[text][rules#budgets]`, and end with definitions that
// lead to the `.md` files. The first definition of a label wins, so rustdoc is given these before each
// page. `.ci/run docs` finds a link that is missing here.
macro_rules! links {
    () => {
        links! {
            pages:
                "pitfalls#some-builds-cannot-catch-a-panic" "pitfalls#the-world-may-change-across-an-await"
                "recipes#attack-tokens" "engines#hot-reloading" "inspecting" "inspecting#where-the-time-goes" "pitfalls"
                "recipes" "recipes#choosing-what-to-do" "rules#a-tick-always-ends" "waits#rhythms"
                "waits#behaviours-that-interrupt-each-other"
                "recipes#a-quest-that-can-be-saved" "rules#trying-again" "rules#ids"
                "recipes#easing" "recipes#events" "recipes#frame-phases"
                "recipes#loading-on-a-thread" "recipes#loading-without-scripts" "recipes#pause-menu"
                "recipes#sliced-path-finding" "recipes#spawning-from-code-that-has-only-the-world"
                "rules#failures" "rules#glossary" "rules#who-runs-next" "save_format" "saving"
                "saving#what-starts-again" "time" "time#clocks" "time#effects" "time#readings"
                "time#skipping" "time#when-they-begin-and-end" "tutorial" "waits"
                "rules#carried-time" "waits#each_tick-or-until" "waits#work-for-every-tick";
            files:
                "docs/bevy.md" "docs/benchmarks.md#saving"
                "examples/brawl.rs" "examples/guards.rs" "examples/loading_screen.rs"
                "examples/macroquad/src/game.rs" "examples/macroquad/src/level.rs"
                "examples/quest.rs" "examples/rollback" "examples/web/run.mjs"
                "examples/web/src/host.rs" "tests/reload";
        }
    };
    (pages: $($page:literal)*; files: $($file:literal)*;) => {
        concat!(
            $("[", $page, "]: crate::manual::", $page, "\n",)*
            $("[", $file, "]: crate::manual#files-in-the-repository \"", $file, "\"\n",)*
        )
    };
}

// Doctests get the page alone, so that they are named by its own lines.
macro_rules! page {
    ($summary:literal, #[$text:meta] $name:ident) => {
        #[cfg_attr(not(doctest), doc = concat!($summary, "\n\n", links!(), "\n"))]
        #[$text]
        pub mod $name {}
    };
}

page! {
    "One enemy, built step by step.",
    #[doc = include_str!("../docs/tutorial.md")]
    tutorial
}

// One recipe is a script, so the page's doctests need the feature `save`.
page! {
    "Pause menus, cutscenes, path-finding, loading, tests and more.",
    #[cfg_attr(any(feature = "save", not(doctest)), doc = include_str!("../docs/recipes.md"))]
    recipes
}

page! {
    "The counterparts of what you know from Lua, Unity, Godot and tokio.",
    #[doc = include_str!("../docs/coming-from.md")]
    coming_from
}

page! {
    "What runs when, and in which order.",
    #[doc = include_str!("../docs/rules.md")]
    rules
}

page! {
    "When each wait ends, and what it returns.",
    #[doc = include_str!("../docs/waits.md")]
    waits
}

page! {
    "Freezes and scales that stack, clocks under clocks, and readings.",
    #[doc = include_str!("../docs/time.md")]
    time
}

page! {
    "Common mistakes, and their fixes.",
    #[doc = include_str!("../docs/pitfalls.md")]
    pitfalls
}

page! {
    "Your own loop, Bevy, macroquad and the web.",
    #[doc = include_str!("../docs/engines.md")]
    engines
}

page! {
    "Snapshots, profiles, timelines and logs.",
    #[doc = include_str!("../docs/inspecting.md")]
    inspecting
}

page! {
    "Scripts, which can be saved, loaded and rolled back. They need the Cargo feature `save`.",
    #[cfg_attr(any(feature = "save", not(doctest)), doc = include_str!("../docs/saving.md"))]
    saving
}

page! {
    "What the bytes of a save mean.",
    #[doc = include_str!("../docs/save-format.md")]
    save_format
}

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
mod readme {}
