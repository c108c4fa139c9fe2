# `vitest bench`, versions 1.6 to 4.

build: [npm, ci]
bench: [node, node_modules/vitest/vitest.mjs, bench, --run, -t, "{filter}", --outputJson, vitest.json]
# From version 5 on, end the command with `--reporter=json, --outputFile=vitest.json` instead.
results: vitest.json
format: vitest
