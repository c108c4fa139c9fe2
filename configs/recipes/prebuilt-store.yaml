# Builds that CI has put on a web server, as COMMIT.tar.gz beside a file `index` of their ids.
# The tests run it on a local server. Only a 404 means that a commit has no build.
prebuilt:
  list: curl -fsS "$STORE/index"
  fetch: |
    status=$(curl -sSL -o build.tar.gz -w '%{http_code}' "$STORE/$CULPRIT_COMMIT.tar.gz") || exit
    [ "$status" != 404 ] || exit 125
    [ "$status" = 200 ] && tar -xzf build.tar.gz && rm build.tar.gz
env: {STORE: "https://builds.example.com/widget"}
build: make -j8
artifacts: [bench]
bench: ./bench
