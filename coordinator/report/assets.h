/* The text files of every `assets` folder, compiled in by deploy/embed. */
#ifndef COORDINATOR_REPORT_ASSETS_H
#define COORDINATOR_REPORT_ASSETS_H

struct asset {
    const char *name; /* Without its folder; NULL ends the table. */
    const char *text;
};

extern const struct asset ASSETS[];

/* NULL if there is none of that name. */
const char *assets_text(const char *name);

#endif
