# Checks that the package stands alone, and that a project outside the checkout can install cotick.

# run_first_block PAGE FENCE NAME DEPENDENCY...
# Runs the first block of PAGE that opens with FENCE, as a new project whose manifest has these dependencies.
run_first_block() {
    local page=$1 fence=$2 name=$3 project=$scratch/$3
    shift 3
    mkdir -p "$project/src"
    printf '%s\n' '[package]' "name = \"$name\"" 'edition = "2024"' '[workspace]' '[dependencies]' "$@" \
        >"$project/Cargo.toml"
    cp Cargo.lock "$project"
    awk -v fence="$fence" '$0 == fence { inside = 1; next } inside && /^```/ { exit } inside' "$page" \
        >"$project/src/main.rs"
    if ! grep -q 'fn main' "$project/src/main.rs"; then
        echo "the first $fence block of $page is missing, or has no main" >&2
        return 1
    fi
    (cd "$project" && timeout 600 cargo run)
}

# Makes the repository $scratch/cotick, which holds the work tree as it is, even if this one is shallow or detached.
commit_work_tree() {
    git init -q -b main "$scratch/cotick"
    git --git-dir="$scratch/cotick/.git" --work-tree=. add --all
    git -C "$scratch/cotick" -c user.name=ci -c user.email= -c commit.gpgsign=false commit -qm "Snapshot"
}

# The unpacked package shares the dependencies' builds with the checkout. Cargo must not take an earlier
# build of cotick for its own, so it has other settings than the checkout and its files get new dates.
check_package() {
    export CARGO_PROFILE_DEV_DEBUG=false
    cargo package --locked -p cotick --allow-dirty --no-verify --target-dir "$scratch"
    mkdir "$scratch/unpacked"
    tar -xzf "$scratch"/package/cotick-*.crate -C "$scratch/unpacked" --strip-components=1 --touch
    if find "$scratch/unpacked" -mindepth 2 -name Cargo.toml -o -path '*/examples/*/*' | grep .; then
        echo "the package holds parts of other packages" >&2
        return 1
    fi
    (
        cd "$scratch/unpacked"
        test -s CHANGELOG.md
        cargo build --locked --all-features --examples
        cargo test --locked --all-features --doc -- --quiet
        rustdoc --all-features
    )
    run_first_block README.md '```rust' from-package "cotick.path = \"$scratch/unpacked\""
    commit_work_tree
    run_first_block README.md '```rust' from-git "cotick.git = \"file://$scratch/cotick\""
}
