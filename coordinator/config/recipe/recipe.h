/* How to build and measure; docs/recipe.md lists the keys. In a recipe, commands are text or lists,
 * `artifacts`, `with`, `ignore_paths`, `refs` and `submodule_urls` are lists, `env` and `bench_env`
 * are maps, and timeouts are seconds. What gives a document gives NULL on failure. */
#ifndef COORDINATOR_CONFIG_RECIPE_RECIPE_H
#define COORDINATOR_CONFIG_RECIPE_RECIPE_H

#include "common/doc.h"
#include "coordinator/config/schema/schema.h"

extern const struct field RECIPE_FIELDS[];

/* Without defaults. A `repo` that is a path becomes absolute, starting from the file's folder. */
struct doc *recipe_read(const char *path, struct error *error);

/* The absolute folder that a recipe file's paths start from. The caller frees it. */
char *recipe_folder(const char *path);

/* Makes every `repo` that is a path absolute, starting from `folder`. */
void recipe_anchor(struct doc *recipe, const char *folder);

/* One flat recipe. Later wins: the recipe, its part for the OS, its part for the pool, the
 * overrides; each may be NULL. Maps are merged key by key, and an empty command removes an earlier
 * one. Defaults are filled in, but `format` stays absent if nobody set it. Fails if a key
 * that is needed, such as `bench`, is missing. */
struct doc *recipe_resolve(const struct doc *recipe, const struct doc *overrides, const char *os,
                           const char *pool, struct error *error);

/* The same, however incomplete. */
struct doc *recipe_flatten(const struct doc *recipe, const struct doc *overrides, const char *os,
                           const char *pool, struct error *error);

/* Packs the `with` files, which are found from `base_folder`, into an archive. */
bool recipe_pin_files(const struct doc *resolved, const char *base_folder, const char *archive_path,
                      struct error *error);

/* Whether a resolved recipe lets launches be profiled; and its own command for that, or NULL. */
bool recipe_profiles(const struct doc *flat);
const struct doc *recipe_profile_command(const struct doc *flat);

/* A project's `track`, with its defaults. The members borrow from `stored`, which the caller frees.
 */
struct track_settings {
    bool wanted, measures;
    const char *branch, *team, *issues;
    const struct doc *pools, *benchmarks;
    double every_seconds, min_effect;
    int64_t past, past_every;
    struct doc *stored;
};

struct track_settings recipe_track(const struct doc *recipe);

#endif
