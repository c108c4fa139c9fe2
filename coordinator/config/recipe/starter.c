#include "coordinator/config/recipe/starter.h"

#include <string.h>

#include "common/files.h"
#include "common/glob.h"
#include "common/memory.h"
#include "common/text.h"

enum {
    MAX_SOURCE_BYTES = 4 << 20,
    MAX_DEPTH = 6
};

struct draft {
    struct starter *starter;
    struct doc *benchmark_files; /* Those that HEAD lacks are laid over every commit. */
    bool has_bench;
    const char *bench_prefix; /* For the user's command. */
};

/* Looking at the project */

static bool has(const struct draft *draft, const char *name)
{
    char *path = files_path_from(draft->starter->folder, name);
    bool exists = files_exist(path);
    free(path);
    return exists;
}

static bool file_holds(const char *path, const char *piece)
{
    struct buffer text = {0};
    bool holds = files_status(path).kind == FILE_REGULAR &&
                 files_read(path, MAX_SOURCE_BYTES, &text, &(struct error){0}) &&
                 strstr(buffer_text(&text), piece);
    buffer_clear(&text);
    return holds;
}

static bool mentions(const struct draft *draft, const char *name, const char *piece)
{
    char *path = files_path_from(draft->starter->folder, name);
    bool holds = file_holds(path, piece);
    free(path);
    return holds;
}

struct file_search {
    const char *glob;
    const char *piece; /* That the files must hold, or NULL. */
    size_t root_size;
    int depth;
    struct doc *found;
};

static bool visit(const char *path, const char *name, void *context, struct error *error)
{
    static const char *const FOREIGN[] = {".",    "node_modules",  "target",     "vendor",
                                          "venv", "site-packages", "third_party"};
    struct file_search *search = context;
    if (files_link_status(path).kind != FILE_FOLDER) {
        if (text_glob(search->glob, name) && (!search->piece || file_holds(path, search->piece))) {
            doc_add_text(search->found, path + search->root_size + 1);
        }
    } else if (search->depth < MAX_DEPTH &&
               !text_starts_with_any(name, FOREIGN, COUNT_OF(FOREIGN))) {
        search->depth++;
        files_each(path, visit, search, error);
        search->depth--;
    }
    return true;
}

/* Adds the files of such a name that hold the text to the benchmarks, unless the user has named
 * one. */
static bool finds_benchmarks(struct draft *draft, const char *glob, const char *piece)
{
    struct file_search search = {glob, piece, strlen(draft->starter->folder), 0,
                                 draft->benchmark_files};
    if (!draft->starter->bench) {
        files_each(draft->starter->folder, visit, &search, &(struct error){0});
    }
    draft->has_bench = doc_count(search.found) > 0;
    return draft->has_bench;
}

/* Writing */

static void add(struct draft *draft, const char *lines)
{
    buffer_add_text(&draft->starter->text, lines);
}

/* As JSON, which is YAML, so that any name stays text. Takes `text`. */
static void add_quoted(struct draft *draft, const char *before, char *text, const char *after)
{
    struct doc *value = doc_new_text(text);
    char *json = doc_to_json(value, DOC_COMPACT);
    buffer_format(&draft->starter->text, "%s%s%s", before, json, after);
    free(json);
    doc_free(value);
    free(text);
}

static char *from_top(const struct draft *draft, const char *path)
{
    const char *workdir = draft->starter->workdir;
    return text_format("%s%s%s", workdir, *workdir ? "/" : "", path);
}

/* `paths` is a list. */
static void add_artifacts(struct draft *draft, const struct doc *paths)
{
    DOC_EACH (path, paths) {
        add_quoted(draft, path_index ? ", " : "artifacts: [", from_top(draft, doc_as_text(path)),
                   "");
    }
    add(draft, "]   # Add any other files that it reads.\n");
}

/* Whether a folder holds anything but Rust sources, which its benchmarks may then read. */
static bool holds_data(const struct draft *draft, const char *folder)
{
    char *path = files_path_from(draft->starter->folder, folder);
    struct file_search search = {"*", NULL, strlen(path), 0, doc_new_list()};
    files_each(path, visit, &search, &(struct error){0});
    bool holds = false;
    DOC_EACH (file, search.found) {
        holds |= !text_ends(doc_as_text(file), ".rs");
    }
    doc_free(search.found);
    free(path);
    return holds;
}

/* The ecosystems */

static void write_go(struct draft *draft)
{
    if (!finds_benchmarks(draft, "*_test.go", "\nfunc Benchmark")) {
        add(draft, "build: go build -trimpath -buildvcs=false -o bin/ ./...   # The programs go to "
                   "bin/.\n");
        return;
    }
    bool only_top = true;
    DOC_EACH (file, draft->benchmark_files) {
        only_top &= !strchr(doc_as_text(file), '/');
    }
    add(draft, only_top ? "build: [go, test, -c, -trimpath, -buildvcs=false, -o, bench.test, .]\n"
                          "bench: [./bench.test, -test.run=^$, \"-test.bench={filter}\", "
                          "-test.benchtime=200ms]\n"
                        : "bench: [go, test, -trimpath, -run=^$, \"-bench={filter}\", "
                          "-benchtime=200ms, ./...]\n");
    add(draft, "format: go\n");
}

static void write_cargo(struct draft *draft)
{
    add(draft, "incremental: true   # Dependencies are built once. A culprit is confirmed on clean "
               "builds.\n");
    bool criterion = finds_benchmarks(draft, "*.rs", "criterion_main!");
    if (!criterion && !finds_benchmarks(draft, "*.rs", "#[bench]")) {
        add(draft, "build: cargo build --release --bins --examples   # The programs go to "
                   "target/release.\n");
        return;
    }
    add(draft, criterion
                   ? ""
                   : "env: {RUSTC_BOOTSTRAP: \"1\"}   # Lets a stable toolchain build #[bench].\n");
    static const char *const DATA_FOLDERS[] = {"benches", "tests", "data", "testdata"};
    struct doc *artifacts = doc_new_list();
    doc_add_text(artifacts, ".benches");
    /* The build makes each folder, since an old commit may lack it. */
    add(draft, "build: |\n  set -e; rm -rf .benches; mkdir -p .benches");
    for (size_t at = 0; at < COUNT_OF(DATA_FOLDERS); at++) {
        if (holds_data(draft, DATA_FOLDERS[at])) {
            doc_add_text(artifacts, DATA_FOLDERS[at]);
            buffer_format(&draft->starter->text, " %s", DATA_FOLDERS[at]);
        }
    }
    add(draft, "\n  cargo bench --no-run --message-format=json-render-diagnostics >cargo.json\n");
    add(draft, criterion ? "  grep '\"kind\":\\[\"bench\"\\]' cargo.json |\n"
                         : "  grep '\"test\":true},\"features\"' cargo.json |\n");
    add(draft,
        "    sed -n 's/.*\"executable\":\"\\([^\"]*\\)\".*/\\1/p' |\n"
        "    while read -r one; do name=${one##*/}; cp \"$one\" \".benches/${name%-*}\"; done\n");
    add_artifacts(draft, artifacts);
    doc_free(artifacts);
    add(draft, criterion ? "bench: >-\n  for one in .benches/*; do\n"
                           "  \"$one\" --bench --noplot --warm-up-time 1 --measurement-time 1 "
                           "\"$CULPRIT_FILTER\" || exit; done\n"
                           "bench_env: {CARGO_TARGET_DIR: target}\nresults: "
                           "target/criterion\nformat: criterion\n"
                         : "bench: for one in .benches/*; do \"$one\" --bench \"$CULPRIT_FILTER\" "
                           "|| exit; done\nformat: libtest\n");
}

static void write_python(struct draft *draft)
{
    bool pytest = finds_benchmarks(draft, "*.py", "(benchmark") ||
                  (draft->starter->bench && strstr(draft->starter->bench, "pytest"));
    bool installs = has(draft, "setup.py") || mentions(draft, "pyproject.toml", "[project]") ||
                    mentions(draft, "pyproject.toml", "[build-system]");
    add(draft,
        "install:   # Each build gets an environment, made again only when these files change.\n"
        "  run: python3 -m venv .venv");
    if (pytest || installs || has(draft, "requirements.txt")) {
        add(draft, " && .venv/bin/python -m pip install -q");
        add(draft, pytest ? " pytest pytest-benchmark" : "");
        add(draft, has(draft, "requirements.txt") ? " -r requirements.txt" : "");
        add(draft, installs ? " -e ." : "");
    }
    add(draft,
        "\n  reads: [pyproject.toml, setup.py, setup.cfg, requirements*.txt]\n  makes: [.venv]\n");
    add(draft, installs ? "build: .venv/bin/python -m pip install -q --no-deps -e .\n" : "");
    add(draft,
        has(draft, "src") ? "bench_env: {PYTHONPATH: src}\n" : "bench_env: {PYTHONPATH: .}\n");
    if (draft->has_bench) {
        add(draft,
            "bench: [.venv/bin/python, -m, pytest, --benchmark-only, --benchmark-enable,\n"
            "        --benchmark-max-time=0.2, --benchmark-json=results.json, -k, \"{filter}\"");
        DOC_EACH (file, draft->benchmark_files) {
            add_quoted(draft, ",\n        ", text_format("./%s", doc_as_text(file)), "");
        }
        add(draft, "]\nresults: results.json\nformat: pytest-benchmark\n");
    }
    /* The environment's scripts name the folder in which it was made, which launches cannot reach.
     */
    draft->bench_prefix = text_starts(draft->starter->bench, "pytest")
                              ? ".venv/bin/python -m "
                              : "PATH=$PWD/.venv/bin:$PATH; ";
}

static void write_npm(struct draft *draft)
{
    const char *install = has(draft, "package-lock.json") ? "npm ci --no-audit --no-fund"
                          : has(draft, "pnpm-lock.yaml")  ? "pnpm install --frozen-lockfile"
                          : has(draft, "yarn.lock")       ? "yarn install --frozen-lockfile"
                                                          : "npm install --no-audit --no-fund";
    bool locked = !text_starts(install, "npm install");
    buffer_format(&draft->starter->text,
                  "install:   # Made again only when these files change.\n  run: %s\n  reads: "
                  "[%s]\n  makes: [node_modules]\n",
                  install,
                  locked ? "package-lock.json, pnpm-lock.yaml, yarn.lock" : "package.json");
    add(draft,
        mentions(draft, "package.json", "\"build\":") ? "build: npm run build --if-present\n" : "");
    const char *script = mentions(draft, "package.json", "\"bench\": \"")           ? "bench"
                         : mentions(draft, "package.json", "\"benchmark\": \"node") ? "benchmark"
                                                                                    : NULL;
    if (finds_benchmarks(draft, "*.bench.*", "vitest")) {
        add(draft, "bench: [node, node_modules/vitest/vitest.mjs, bench, --run, -t, \"{filter}\",\n"
                   "        --outputJson, vitest.json]\nresults: vitest.json\nformat: vitest\n");
    } else if (script && !draft->starter->bench) {
        buffer_format(&draft->starter->text, "bench: npm run --silent %s\n", script);
        add(draft,
            mentions(draft, "package.json", "\"benchmark\": \"^") ? "format: benchmarkjs\n" : "");
        draft->has_bench = true;
    }
}

static void write_cmake(struct draft *draft)
{
    add(draft, "build: >-\n"
               "  cmake -S . -B build -DCMAKE_BUILD_TYPE=RelWithDebInfo "
               "-DCMAKE_BUILD_RPATH_USE_ORIGIN=ON &&\n"
               "  cmake --build build --parallel $(nproc)\n");
}

static void write_meson(struct draft *draft)
{
    add(draft, "build: meson setup build --buildtype=debugoptimized && meson compile -C build\n");
}

static void write_make(struct draft *draft)
{
    add(draft, has(draft, "configure.ac")
                   ? "build: autoreconf -i && ./configure && make -j$(nproc)\n"
               : has(draft, "configure") ? "build: ./configure && make -j$(nproc)\n"
                                         : "build: make -j$(nproc)\n");
}

static void write_maven(struct draft *draft)
{
    add(draft, "build: [mvn, --batch-mode, --quiet, package, -DskipTests]\n");
    if (mentions(draft, "pom.xml", "org.openjdk.jmh.Main") &&
        finds_benchmarks(draft, "*.java", "@Benchmark")) {
        struct doc *artifacts = doc_new_list();
        doc_add_text(artifacts, "target/benchmarks.jar");
        add_artifacts(draft, artifacts);
        doc_free(artifacts);
        add(draft, "bench: [java, -jar, target/benchmarks.jar, \"{filter}\", -f, \"1\", -wi, "
                   "\"5\", -w, 1s,\n"
                   "        -i, \"3\", -r, 1s, -rf, json, -rff, results.json]\n"
                   "warmup: 0\nresults: results.json\nformat: jmh\n");
    }
}

static void write_dotnet(struct draft *draft)
{
    if (!finds_benchmarks(draft, "*.csproj", "\"BenchmarkDotNet\"")) {
        add(draft, "build: [dotnet, build, -c, Release]\n");
        return;
    }
    const char *project = doc_as_text(doc_at(draft->benchmark_files, 0));
    add_quoted(draft, "build: [dotnet, build, ", text_format("./%s", project), ", -c, Release]\n");
    add_quoted(
        draft, "bench: [dotnet, run, --project, ", text_format("./%s", project),
        ", -c, Release, --no-build, --,\n        --filter, \"{filter}\", --exporters, json, --job, "
        "short]\n"
        "warmup: 0\nresults: BenchmarkDotNet.Artifacts/results/*.json\nformat: benchmarkdotnet\n");
}

static void write_nothing(struct draft *draft)
{
    add(draft, "# build: COMMAND   # No build system was recognised.\n");
}

/* A Makefile beside any of the others is mostly a list of chores, so it comes last. */
static const struct ecosystem {
    const char *signs[4]; /* Globs. */
    const char *kind;
    void (*write)(struct draft *draft);
    const char *example;
} ECOSYSTEMS[] = {
    {{"go.mod"}, "a Go module", write_go, "bin/PROGRAM INPUT"},
    {{"pyproject.toml", "setup.py"}, "a Python project", write_python, ".venv/bin/python bench.py"},
    {{"Cargo.toml"}, "a Cargo crate", write_cargo, "target/release/PROGRAM INPUT"},
    {{"pom.xml"}, "a Maven project", write_maven, "java -jar target/PROGRAM.jar"},
    {{"*.sln", "*.slnx", "*.csproj"},
     "a .NET project",
     write_dotnet,
     "dotnet bin/Release/FRAMEWORK/PROGRAM.dll"},
    {{"CMakeLists.txt"}, "a CMake project", write_cmake, "build/PROGRAM INPUT"},
    {{"meson.build"}, "a Meson project", write_meson, "build/PROGRAM INPUT"},
    {{"package.json"}, "an npm package", write_npm, "node bench.js"},
    {{"configure.ac", "Makefile", "makefile", "GNUmakefile"},
     "a project built with make",
     write_make,
     "./PROGRAM INPUT"},
    {{"requirements.txt", "*.py"}, "a Python project", write_python, ".venv/bin/python bench.py"},
    {{NULL}, "this project", write_nothing, "./PROGRAM INPUT"},
};

static bool note_match(const char *path, const char *name, void *matched, struct error *error)
{
    (void)path, (void)name, (void)error;
    *(bool *)matched = true;
    return true;
}

/* How likely it is the project's own: a pyproject.toml that only sets up a linter is not. */
static bool fits(const struct draft *draft, const struct ecosystem *ecosystem)
{
    bool matched = !ecosystem->signs[0];
    for (size_t at = 0; at < COUNT_OF(ecosystem->signs) && ecosystem->signs[at]; at++) {
        const char *sign = ecosystem->signs[at];
        if (!text_equal(sign, "pyproject.toml") || mentions(draft, sign, "[project]") ||
            mentions(draft, sign, "[build-system]")) {
            glob_each(draft->starter->folder, sign, note_match, &matched, &(struct error){0});
        }
    }
    return matched;
}

static void add_users_bench(struct draft *draft)
{
    const struct starter *starter = draft->starter;
    add_quoted(draft, "bench: ", text_format("%s%s", draft->bench_prefix, starter->bench), "\n");
    if (starter->format) {
        buffer_format(&draft->starter->text, "format: %s\n", starter->format);
    }
    /* What is executable and uncommitted is more likely a build's output than a benchmark. */
    char *words = text_copy(starter->bench);
    for (char *rest = words, *word; (word = strsep(&rest, " \t\n'\";&|<>()=:"));) {
        char *name = glob_normalize(word);
        char *path = name ? files_path_from(starter->folder, name) : NULL;
        struct file_status status = path ? files_status(path) : (struct file_status){0};
        bool is_built =
            path && (text_starts(name, "build/") || text_starts(name, "target/") ||
                     text_starts(name, "node_modules/") || text_starts(name, ".venv/") ||
                     text_starts(name, "bin/") || text_starts(name, "dist/") ||
                     (status.executable && !file_holds(path, "#!/")));
        if (status.kind == FILE_REGULAR && !is_built &&
            !doc_has_text(draft->benchmark_files, name)) {
            doc_add_text(draft->benchmark_files, name);
        }
        free(path);
        free(name);
    }
    free(words);
}

static void add_pinned_files(struct draft *draft)
{
    size_t count = 0;
    DOC_EACH (file, draft->benchmark_files) {
        char *path = from_top(draft, doc_as_text(file));
        if (!draft->starter->is_committed(draft->starter->context, path)) {
            add_quoted(draft, count++ ? ", " : "with: [", text_copy(doc_as_text(file)), "");
        }
        free(path);
    }
    add(draft, count ? "]   # Not committed, so they are laid over every commit.\n"
                     : "# with: [FILE]   # Runs today's version of a benchmark on every commit.\n");
}

void starter_write(struct starter *starter)
{
    struct draft draft = {starter, doc_new_list(), false, ""};
    const struct ecosystem *ecosystem = ECOSYSTEMS;
    while (!fits(&draft, ecosystem)) {
        ecosystem++;
    }
    starter->kind = ecosystem->kind;
    if (*starter->workdir) {
        add_quoted(&draft, "workdir: ", text_copy(starter->workdir), "\n");
    }
    ecosystem->write(&draft);
    if (starter->bench) {
        add_users_bench(&draft);
    } else if (!draft.has_bench) {
        buffer_format(&starter->text, "# bench: %s\n", ecosystem->example);
        starter->question = "the command to measure, since no benchmark was found";
    }
    add_pinned_files(&draft);
    doc_free(draft.benchmark_files);
}
