/* The flags that several commands share, on the command line and in comments. */
#ifndef COORDINATOR_CONFIG_FLAGS_GROUPS_H
#define COORDINATOR_CONFIG_FLAGS_GROUPS_H

#include "coordinator/config/flags/syntax.h"

extern const struct flag_group RECIPE_FLAGS;    /* --build, --bench, ... */
extern const struct flag_group SELECTION_FLAGS; /* --benchmark, --metric, --min-effect, --budget */
extern const struct flag_group SEARCH_FLAGS;    /* --expect, --width, --revert, ... */
extern const struct flag_group COMPARE_FLAGS;   /* --fail-on-regression */
extern const struct flag_group SOURCE_FLAGS;    /* --recipe, --project */
extern const struct flag_group POOL_FLAGS;      /* --pool, as the list `pools` */
extern const struct flag_group PLACE_FLAGS;     /* --lab, --state */
extern const struct flag_group JSON_FLAGS;      /* --json */

#endif
