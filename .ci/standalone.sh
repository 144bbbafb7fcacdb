# Checks of the packages that have their own manifest and lock file.

# They share a target directory, so that common dependencies are built once.
enter_and_lint() {
    export CARGO_TARGET_DIR=$PWD/target/standalone CARGO_PROFILE_DEV_DEBUG=false
    cd "$1"
    clippy --all-targets --all-features
}

check_bevy() {
    (enter_and_lint bevy_cotick; clippy --all-targets --no-default-features; cargo test --locked --all-features)
    enter_and_lint bevy_cotick
    # From here Bevy has the features that it was just checked with, and is not checked again.
    RUSTDOCFLAGS="-D warnings" cargo doc --locked --no-deps --package bevy_cotick
    timeout 600 cargo run --locked --all-features --example battle
}

check_macroquad() {
    need_packages xvfb xauth libgl1 libgl1-mesa-dri libglx-mesa0 libx11-6 libxi6 libxkbcommon0
    enter_and_lint examples/macroquad
    cargo build --locked
    LIBGL_ALWAYS_SOFTWARE=1 timeout 300 xvfb-run --auto-servernum \
        cargo run --locked --quiet -- --check "$scratch/guards.png"
    test -s "$scratch/guards.png"
}

check_web() {
    need_program node nodejs
    need_wasm_target
    clippy --lib --all-features --target $wasm
    enter_and_lint examples/web
    clippy --lib --target $wasm
    cargo run --locked >"$scratch/native"
    cargo build --locked --lib --target $wasm
    node run.mjs "$CARGO_TARGET_DIR/$wasm/debug/raid.wasm" >"$scratch/wasm"
    # The trace holds a save's bytes, which begin with "cotick".
    grep -q ' 636f7469636b' "$scratch/native"
    diff "$scratch/native" "$scratch/wasm"
    echo "Node and the native build agree on all $(wc -l <"$scratch/wasm") lines of the trace"
}

check_rollback() {
    enter_and_lint examples/rollback
    cargo run --locked
}

# Optimised builds inline more of cotick into the library, so both profiles are run.
check_reload() {
    enter_and_lint tests/reload
    local profile
    for profile in dev release; do
        cargo build --locked --profile $profile
        cargo run --locked --quiet --profile $profile
    done

    export RUSTFLAGS="-C prefer-dynamic" CARGO_TARGET_DIR=$CARGO_TARGET_DIR/shared
    for profile in dev release; do
        cargo build --locked --profile $profile --features shared
        cargo run --locked --quiet --profile $profile --features shared
    done
}

check_fuzz() {
    need_program c++ g++
    enter_and_lint fuzz
}

check_compat() {
    compat/unpack
    enter_and_lint compat
    ./run
}
