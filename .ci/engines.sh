# Checks of cotick inside an engine or a host.

# Cargo lets one build at a time into a directory, so Bevy has one of its own and can build beside the rest.
check_bevy() {
    export CARGO_TARGET_DIR=$CARGO_TARGET_DIR/bevy CARGO_PROFILE_DEV_DEBUG=false
    clippy -p bevy_cotick --all-targets --all-features
    clippy -p bevy_cotick --all-targets --no-default-features
    # In these two, the plugin's dev-dependencies give Bevy the features that clippy has just checked it with.
    clippy -p bevy_cotick -p cotick-bevy-benches --benches --all-features
    rustdoc -p bevy_cotick --all-features --lib --examples
    cargo test --locked -p bevy_cotick --all-features -- --quiet
    local example
    for example in bevy_cotick/examples/*.rs; do
        timeout 600 cargo run --locked -p bevy_cotick --all-features --example "$(basename "$example" .rs)"
    done

    # A game outside the checkout. With the tests' dependencies, it reuses their build.
    commit_work_tree
    run_first_block docs/bevy.md '```rust' bevy-from-git \
        "$(sed -n '/^\[dev-dependencies\]/,/^$/p' bevy_cotick/Cargo.toml | grep -Ev '^(\[|cotick)')" \
        "bevy_cotick = { git = \"file://$scratch/cotick\", features = [\"save\"] }"
}

check_macroquad() {
    need_packages xvfb xauth libgl1 libgl1-mesa-dri libglx-mesa0 libx11-6 libxi6 libxkbcommon0
    cd examples/macroquad
    cargo build --locked
    LIBGL_ALWAYS_SOFTWARE=1 timeout 300 xvfb-run --auto-servernum \
        cargo run --locked --quiet -- --check "$scratch/guards.png"
    test -s "$scratch/guards.png"
}

check_web() {
    need_program node nodejs
    cd examples/web
    cargo run --locked >"$scratch/native"
    need_wasm_target
    clippy -p cotick -p cotick-web-example --lib --all-features --target $wasm
    cargo build --locked --lib --target $wasm
    node run.mjs "$CARGO_TARGET_DIR/$wasm/debug/raid.wasm" >"$scratch/wasm"
    # The trace holds a save's bytes, which begin with "cotick".
    grep -q ' 636f7469636b' "$scratch/native"
    diff "$scratch/native" "$scratch/wasm"
    echo "Node and the native build agree on all $(wc -l <"$scratch/wasm") lines of the trace"
}

check_rollback() {
    cargo run --locked -p cotick-rollback-example
}

# Optimised builds inline more of cotick into the library, so both profiles are run.
check_reload() {
    cd tests/reload
    local profile features
    for profile in dev release; do
        for features in "" shared; do
            cargo build --locked --profile $profile --features "$features"
            cargo run --locked --quiet --profile $profile --features "$features"
        done
    done
}
