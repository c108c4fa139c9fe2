/* Generated git histories in the scratch folder, fast enough for 100,000 commits. Commits are
 * numbered from 1 in the order added. Everything lives as long as the process. */
#ifndef TESTS_SUPPORT_REPOSITORY_H
#define TESTS_SUPPORT_REPOSITORY_H

#include <stdint.h>

enum {
    CHANGE_MAX_FILES = 4,
    CHANGE_NO_PARENT = -1
};

struct change_file {
    const char *path;
    const char *text;    /* NULL removes the file. Text that begins "#!" is executable. */
    const char *gitlink; /* In place of text: the commit of a submodule. */
};

/* A commit has its first parent's files, merge or not, plus `files`. */
struct change {
    const char *title; /* Default: "Change N". */
    int parent;        /* Default: the commit added last. */
    int merged;        /* A second parent. */
    int64_t time;      /* Default: a minute after the commit added last. */
    struct change_file files[CHANGE_MAX_FILES];
};

struct repository;

/* `name` is a path inside the scratch folder. */
struct repository *repository_new(const char *name);

/* Gives the commit's number. */
int repository_add(struct repository *repository, struct change change);

/* Adds a commit that writes one file. */
int repository_write(struct repository *repository, const char *path, const char *text);

/* Adds a commit that points the submodule `lib` at a commit of another, finished repository. */
int repository_bump(struct repository *repository, const struct repository *library, int number);

/* Adds commits that only change the file `notes`, and gives the number of the last. */
int repository_add_notes(struct repository *repository, int count);

/* Writes it all: `main` and the tag `tip` are the last commit, the tag `base` is the first, and
 * `main` is checked out. Nothing can be added afterwards. */
void repository_finish(struct repository *repository);

const char *repository_path(const struct repository *repository);
const char *repository_id(const struct repository *repository, int number); /* Once finished. */

/* A finished line of commits whose file `cost` reads "work: 100 ns", and "work: 150 ns" from
 * number `culprit` on (0: never). Bisect it with REPOSITORY_RECIPE. */
struct repository *repository_with_step(const char *name, int commits, int culprit);

#define REPOSITORY_RECIPE "--bench 'cat cost' --format lines"

#endif
