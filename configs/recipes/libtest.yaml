# Rust's built-in #[bench].

env: {RUSTC_BOOTSTRAP: "1"}   # Lets a stable toolchain build #[bench]; not needed on nightly.
build: [cargo, bench, --no-run]
# No `artifacts`: cargo needs the sources beside target/, and finds that nothing has changed.
bench: [cargo, bench, --, "{filter}"]
format: libtest
