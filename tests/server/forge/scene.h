/* A real lab beside the stand-in for GitHub (standin.py), with the project `demo`: 16 benchmarks
 * without noise, two commits that slow down 11 of them, and an alert that names them all. */
#ifndef TESTS_SERVER_FORGE_SCENE_H
#define TESTS_SERVER_FORGE_SCENE_H

#include "tests/support/lab.h"
#include "tests/support/repository.h"

#define SCENE_SECRET "test-secret"
#define SCENE_BOT "monitor[bot]"
#define SCENE_PERSON "member"

enum {
    SCENE_COMMITS = 24,
    SCENE_BENCHMARKS = 16,
    SCENE_FIRST_CULPRIT = 7,   /* Slows benchmarks 0 to 5 by half. */
    SCENE_SECOND_CULPRIT = 18, /* Doubles the time of 6 to 10. */
    SCENE_FIRST_DOUBLED = 6,
    SCENE_FIRST_FALSE_ALARM = 11,
};

struct scene {
    struct lab *lab;
    struct repository *repository;
    int port; /* The stand-in's. */
    struct child standin;
};

/* Serves the lab, with no agent running. `github` is more keys for a YAML flow map, each followed
 * by a comma. The routes send the queues Tiger and Owl to the pools `main` and `other`, whose
 * agents are a1 and a2. */
struct scene scene_start(const char *github);

const char *scene_benchmark(int number);

/* As .NET's bot would write it, for the benchmarks from `first` to before `end`. */
const char *scene_alert(const struct scene *scene, const char *queue, int first, int end);

struct scene_answer {
    int status;
    const struct doc *body;
};

/* To a port on loopback. `headers` may be NULL. */
struct scene_answer scene_post(int port, const char *path, const struct doc *headers,
                               const char *body);

/* Steers the stand-in. `arguments` are as for json_of; `body` is added to them, unless NULL. */
const struct doc *scene_control(const struct scene *scene, const char *verb, const char *arguments,
                                const char *body);

/* The same, delivered to the lab. Gives the lab's status. */
int scene_deliver(const struct scene *scene, const char *verb, const char *arguments,
                  const char *body);

/* The bot files the whole alert for Tiger as issue 1. */
void scene_file_alert(const struct scene *scene);

const struct doc *scene_state(const struct scene *scene);

/* Waits until so many of the lab's comments hold the text. */
void scene_await_answers(const struct scene *scene, size_t count, const char *text);

/* Waits until the lab has nothing left to do, and gives the stand-in's state. */
const struct doc *scene_await_rest(const struct scene *scene);

/* The text of the lab's only comment; ends the test if there is not exactly one. */
const char *scene_only_answer(const struct doc *state);

/* Check's timeout ends a wait that is in vain. */
#define SCENE_AWAIT(condition) \
    while (!(condition)) {     \
        scene_pause();         \
    }
void scene_pause(void);

#endif
