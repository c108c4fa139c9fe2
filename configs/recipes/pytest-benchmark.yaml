# pytest-benchmark, for a pure Python project whose dependencies are installed.

# `python3 -m` imports the commit's own code from the working folder, not an installed copy.
# For a src layout, add `bench_env: {PYTHONPATH: src}`.
bench:
  - python3
  - -m
  - pytest
  - --benchmark-only
  - --benchmark-max-time=0.2
  - --benchmark-json=results.json
  - -k
  - "{filter}"
results: results.json
format: pytest-benchmark

# With C extensions:
# build: python3 setup.py build_ext --inplace
