/* Launches that could quietly measure another build than their own, or a compiler. */
#include "tests/support/repository.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"
#include "tests/support/verdict.h"

#define BISECT \
    "culprit bisect base tip --repo repo --state state --json --profile off --format lines "

/* Adds the commits, of which one changes the file at `path` to `slow`, and gives that one's id. */
static const char *finish_with_step(struct repository *repository, const char *path,
                                    const char *slow)
{
    repository_add_notes(repository, 4);
    int guilty = repository_write(repository, path, slow);
    repository_add_notes(repository, 3);
    repository_finish(repository);
    return repository_id(repository, guilty);
}

static const char *make_c_project(void)
{
    struct repository *repository = repository_new("repo");
    struct change first = {
        .files = {
            {"cost.c", "int cost(void) { return 100; }\n", NULL},
            {"bench.c",
             "#include <stdio.h>\nint cost(void);\n"
             "int main(void) { printf(\"work: %d ns\\n\", cost()); }\n",
             NULL},
            {"Makefile",
             "bench: bench.c cost.c\n\tcc -o $@ $^\n\techo $(CULPRIT_COMMIT) >>$(COMPILED)\n"
             "shared:\n\tcc -shared -fPIC -o libcost.so cost.c\n"
             "\tcc -o bench bench.c -L. -lcost -Wl,-rpath,$(CURDIR)\n",
             NULL},
        }};
    repository_add(repository, first);
    return finish_with_step(repository, "cost.c", "int cost(void) { return 150; }\n");
}

TEST_ROUNDS(a_library_found_by_an_absolute_rpath_is_the_builds_own, 2)
{
    const char *guilty = make_c_project();
    assert_found(
        shell_run(BISECT "--build 'make shared' --bench ./bench %s", _i ? "--artifact bench" : "")
            .json,
        guilty);
}

TEST(any_other_path_into_the_checkout_fails_the_launch)
{
    make_c_project();
    struct outcome outcome =
        shell_run(BISECT "--build 'make shared && echo $PWD/bench >launch' --bench 'sh launch'");
    ck_assert_int_eq(outcome.code, 4);
    ASSERT_CONTAINS(outcome.out, "out of reach");
}

TEST_ROUNDS(make_in_a_launch_compiles_each_commit_once, 2)
{
    const char *guilty = make_c_project();
    assert_found(shell_run(BISECT "%s --bench 'make && ./bench' --env \"COMPILED=$PWD/compiled\"",
                           _i ? "--build make" : "")
                     .json,
                 guilty);
    ck_assert_str_eq(shell_must("sort compiled | uniq -d"), "");
}

TEST(cargo_run_in_a_launch_compiles_nothing)
{
    struct repository *repository = repository_new("repo");
    struct change first = {
        .files = {{"Cargo.toml", "[package]\nname = \"bench\"\nversion = \"0.1.0\"\n", NULL},
                  {"src/main.rs", "fn main() { println!(\"work: 100 ns\"); }\n", NULL}}};
    repository_add(repository, first);
    const char *guilty =
        finish_with_step(repository, "src/main.rs", "fn main() { println!(\"work: 150 ns\"); }\n");
    assert_found(shell_run(BISECT "--build 'cargo build --offline' --env \"SAID=$PWD/said\" "
                                  "--bench 'cargo run --offline 2>>\"$SAID\"'")
                     .json,
                 guilty);
    ASSERT_CONTAINS(shell_must("cat said"), "Running");
    ck_assert_str_eq(shell_run("grep Compiling said").out, "");
}
