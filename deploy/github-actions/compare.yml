# Compares a pull request with its merge base, puts the table on the run's summary page, and fails
# if a benchmark got worse. Copy it to .github/workflows/, beside a culprit.yaml at the top of the
# repository, and put a git URL of Culprit into SOURCE below. It stands in this file because `vars`
# and `secrets` are empty for a fork's pull request.
name: Benchmarks

on: pull_request

permissions:
  contents: read

jobs:
  compare:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # The merge base needs the history.
          persist-credentials: false

      - name: Install Culprit
        env:
          SOURCE: https://git.example.com/culprit.git
        run: |
          git clone --depth 1 "$SOURCE" "$RUNNER_TEMP/culprit"
          make -C "$RUNNER_TEMP/culprit" -j"$(nproc)" install PREFIX="$RUNNER_TEMP/tools"
          echo "$RUNNER_TEMP/tools/bin" >>"$GITHUB_PATH"

      # Both builds are launched in turn on this one runner, so its speed cancels out.
      # To use a lab instead, write a key file from a secret and add --lab and --project.
      - name: Compare
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
          HEAD: ${{ github.event.pull_request.head.sha }}
        run: |
          culprit compare "$BASE...$HEAD" --min-effect 2% --budget 30m --fail-on-regression \
            --as markdown >>"$GITHUB_STEP_SUMMARY"
