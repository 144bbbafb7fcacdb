# The random programs of tests/programs.

check_programs() {
    export RUSTC_WORKSPACE_WRAPPER=$PWD/.ci/with-audit
    cargo run --locked -p cotick-programs --features release -- 600
    cargo test --locked -p cotick-programs --features release --test seeds -- --quiet
    SEEDS=12 under_valgrind -p cotick-programs --features release --test seeds -- --quiet keeps_every_promise
}

# This shows that the targets work, and finds what is shallow. docs/architecture.md has the long runs.
check_fuzz() {
    need_program c++ g++
    export RUSTC_WORKSPACE_WRAPPER=$PWD/.ci/with-coverage
    local target
    for target in program save; do
        cargo run --locked -p cotick-fuzz --bin $target -- -seed=1 -runs=200 -timeout=60 \
            -max_len=2048 -len_control=0 -artifact_prefix="$CARGO_TARGET_DIR/" -verbosity=0 -print_funcs=0 -print_final_stats=1
    done
}
