# The artifact `bench` of the workflow ci.yml, through GitHub's `gh`, which reads GH_TOKEN.
# Written from gh's manual, and not run. Artifacts expire, and a zip loses permissions.
prebuilt:
  list: gh run list --workflow ci.yml --event push --status success --limit 1000 --json headSha --jq '.[].headSha'
  fetch: |
    run=$(gh run list --workflow ci.yml --event push --status success --commit "$CULPRIT_COMMIT" \
        --json databaseId --jq '.[0].databaseId // empty') || exit
    [ -n "$run" ] || exit 125
    kept=$(gh api "repos/$GH_REPO/actions/runs/$run/artifacts?name=bench" \
        --jq '[.artifacts[] | select(.expired | not)] | length') || exit
    [ "$kept" != 0 ] || exit 125
    gh run download "$run" --name bench && chmod +x bench
env: {GH_REPO: example/widget}
build: make -j8
artifacts: [bench]
bench: ./bench
