# Criterion.rs, with `[[bench]] name = "bench"` and `harness = false` in Cargo.toml.

# Keeping only the program spares sending all of target/, and cargo's checks in every launch.
build: |
  set -e
  cargo bench --bench bench --no-run --message-format=json-render-diagnostics > cargo.json
  cp "$(sed -n '/"kind":\["bench"\]/s/.*"executable":"\([^"]*\)".*/\1/p' cargo.json)" bench
artifacts: [bench]
incremental: true   # Dependencies are built once. The culprit is confirmed on clean builds.

bench: [./bench, --bench, --noplot, --warm-up-time, "1", --measurement-time, "1", "{filter}"]
# Without this, Criterion asks cargo where to write.
bench_env: {CARGO_TARGET_DIR: target}
results: target/criterion
format: criterion
