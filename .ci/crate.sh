# Checks of the crate itself.

clippy() {
    cargo clippy --locked "$@" -- -D warnings
}

rustdoc() {
    RUSTDOCFLAGS="-D warnings" cargo doc --locked --no-deps "$@"
}

check_tests() {
    cargo test --locked
    cargo test --locked -p cotick --all-features
}

check_format() {
    need_component fmt rustfmt
    cargo fmt --check --all
    rustfmt --check --edition 2024 tests/recipes/drivers.rs
}

# `bevy` lints what needs Bevy, and `web` and `loom` the code that only they build.
check_lint() {
    need_program c++ g++
    clippy --all-targets
    clippy --all-targets --all-features --workspace --exclude bevy_cotick --exclude cotick-bevy-benches
}

check_docs() {
    need_program python3 python3
    local features
    for features in "" --all-features; do
        rustdoc -p cotick $features
        python3 .ci/links.py "$CARGO_TARGET_DIR/doc/cotick"
    done
}

check_recipes() {
    export RECIPES=$scratch/recipes
    mkdir "$RECIPES"
    awk '/^## / { name = tolower(substr($0, 4)); gsub(/`/, "", name); gsub(/[^a-z0-9]+/, "_", name); blocks = 0 }
        /^```rust/ { file = ENVIRON["RECIPES"] "/" name (++blocks > 1 ? "_" blocks : "") ".rs"; next }
        /^```/ { file = "" }
        file { print >file }' docs/recipes.md
    local recipe built=$CARGO_TARGET_DIR/debug
    for recipe in "$RECIPES"/*.rs; do
        grep -q assert "$recipe" || grep -qw "$(basename "$recipe" .rs)" tests/recipes/drivers.rs || {
            echo "$(basename "$recipe" .rs) asserts nothing, and tests/recipes/drivers.rs does not run it" >&2
            return 1
        }
    done
    cargo build --locked -p cotick --features save
    rustc --edition 2024 --test tests/recipes/drivers.rs -o "$RECIPES/run" \
        --extern cotick="$built/libcotick.rlib" -L dependency="$built/deps"
    timeout 120 "$RECIPES/run" --quiet
}

# The library alone: the tests and benches may need a newer Rust.
check_oldest() {
    lowest_dependencies
    local version
    version=$(sed -n 's/^rust-version = "\(.*\)"$/\1/p' Cargo.toml)
    [[ $version == *.*.* ]] || version+=.0
    need_rust "$version"
    cargo rustc --locked -p cotick --lib -- -D warnings
    cargo rustc --locked -p cotick --lib --all-features -- -D warnings
}

# Cargo can ask for these versions only in a project that has no other member and no dev-dependency.
lowest_dependencies() {
    mkdir "$scratch/lowest"
    {
        printf '%s\n' '[package]' 'name = "cotick"' 'edition = "2024"' '[workspace]' '[lib]' "path = \"$PWD/src/lib.rs\""
        sed -n '/^\[features\]/,/^\[dev-dependencies\]/p' Cargo.toml
    } >"$scratch/lowest/Cargo.toml"
    (
        cd "$scratch/lowest"
        RUSTC_BOOTSTRAP=1 cargo -Z direct-minimal-versions generate-lockfile
        cargo rustc --locked --profile check -- --cap-lints allow
        cargo rustc --locked --profile check --all-features -- --cap-lints allow
    )
}

check_examples() {
    cargo build --locked -p cotick --all-features --examples
    local source
    for source in examples/*.rs; do
        echo "--- $source"
        timeout 120 cargo run --locked --quiet -p cotick --all-features \
            --example "$(basename "$source" .rs)" | cat
    done
    echo "--- the README's command"
    timeout 600 cargo run --locked --release --example guards | cat
}

# The README's two commands build nothing that only other members need, and cotick with no feature.
# `cargo tree` cannot tell, because it lists the dependencies of benchmarks that are not built.
check_light() {
    cargo test --locked --no-run --message-format json >"$scratch/built"
    cargo build --locked --release --example guards --message-format json >>"$scratch/built"
    local heavy='bevy\w*|macroquad|ggrs|loom|criterion|cotick-\w+|koryto|cosync|genawaiter|async-executor'
    if grep -oE "[#/]($heavy)[@#][0-9.]+" "$scratch/built"; then
        echo "the README's commands build these, and must not" >&2
        return 1
    fi
    # An empty list of artifacts would fail here too.
    diff <(echo '"features":[]') <(grep '"name":"cotick"' "$scratch/built" | grep -o '"features":[^]]*]' | sort -u)
}

# The audit walks every task after every pass, which takes too long for the `scale` tests. It also
# allocates, so the tests that count allocations or bytes are left out. Under the audit each task is an
# allocation of its own, so this is where valgrind can see one that is used after it was freed.
check_audit() {
    export RUSTC_WORKSPACE_WRAPPER=$PWD/.ci/with-audit
    local counting=(scale:: allocations:: memory:: allocate_nothing ever_new_names only_the_newest_events)
    local tests=(-p cotick --all-features --test suite --test saving -- --quiet "${counting[@]/#/--skip=}")
    cargo test --locked "${tests[@]}"
    under_valgrind "${tests[@]}" soundness:: handover:: wakers:: each_tick:: loading::
}

# Takes the arguments of `cargo test`. Valgrind runs one thread at a time, so more would gain nothing.
under_valgrind() {
    need_program valgrind valgrind
    local runner='["valgrind", "--quiet", "--error-exitcode=1", "--leak-check=full",
        "--show-leak-kinds=definite,indirect", "--errors-for-leak-kinds=definite,indirect"]'
    RUST_TEST_THREADS=1 RUST_BACKTRACE=0 cargo test --locked --config "target.'cfg(all())'.runner = $runner" "$@"
}

# Valgrind makes a test 50 times as slow. So the property tests try fewer inputs, and the tests that only
# repeat the others' paths many thousands of times are left out.
check_leaks() {
    local repeats=(scale:: a_deep_chain_is_drawn steady_waves_of_families each_of_900_ticks after_100_000_ticks)
    PROPTEST_CASES=32 under_valgrind -p cotick --all-features --tests -- --quiet "${repeats[@]/#/--skip=}"
}

check_loom() {
    export RUSTC_WORKSPACE_WRAPPER=$PWD/.ci/with-loom
    cargo test --locked -p cotick --lib loom | tee "$scratch/loom"
    # A filter that matches nothing would pass too.
    grep -q 'test result: ok\. [1-9]' "$scratch/loom"
}
