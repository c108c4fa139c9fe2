/* How much a change to the source has to do with the cost that a contrast shows.
 *
 * It goes by the names of functions and not by files or line numbers, so it follows code that has
 * been moved, and needs no line tables. docs/method.md gives the rules. */
#ifndef COORDINATOR_ANALYSIS_PROFILE_RELEVANCE_H
#define COORDINATOR_ANALYSIS_PROFILE_RELEVANCE_H

#include "coordinator/analysis/profile/contrast.h"
#include "coordinator/analysis/profile/outline.h"

/* A score from which a change counts as lying on the path of the added cost. */
#define RELEVANCE_ON_PATH 0.03

struct relevance;

/* Borrows the contrast. */
struct relevance *relevance_new(const struct contrast *contrast);
void relevance_free(struct relevance *relevance);

/* First it is shown the sources of both sides, to find the functions and the names that they use.
 */

enum file_role {
    FILE_ROLE_PROSE,
    FILE_ROLE_DATA,
    FILE_ROLE_BUILD,
    FILE_ROLE_SOURCE,
};

enum file_role relevance_role_of(const char *path);
bool relevance_names_file(const struct relevance *relevance,
                          const char *path); /* A profile does. */
void relevance_study(struct relevance *relevance, const char *path, struct span text, bool after);

/* Where the source defines the contrast's function of this rank, or NULL. */
const char *relevance_locate(const struct relevance *relevance, size_t rank, size_t *line);

/* Then it judges changes. */

/* False for a file that was studied and has nothing to do with the cost. */
bool relevance_wants(const struct relevance *relevance, const char *path);

/* Lines that were replaced, counted from 0. */
struct hunk {
    size_t old_first, old_count, new_first, new_count;
    double score; /* From 0 to 1. */
};

/* Scores the hunks of one source file. */
void relevance_score(const struct relevance *relevance, const char *path, struct span before,
                     struct span after, struct hunk *hunks, size_t count);

/* The score of any change to a file that is no source, or to a source that was not read. */
double relevance_of_file(const char *path);

#endif
