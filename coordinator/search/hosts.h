/* A pool's computers may differ, and a regression may show on only some. So the ends are compared
 * on each host by itself, and only launches on hosts that show the change go into the hunt. While
 * none does, all are used together. */
#ifndef COORDINATOR_SEARCH_HOSTS_H
#define COORDINATOR_SEARCH_HOSTS_H

#include "coordinator/search/hunt.h"

struct hosts {
    const bool *chosen; /* By number, those whose launches the hunt is to use. NULL: all. */
    struct need urgent; /* To be met in place of the hunt's own need, if it has one. */
    struct need last;   /* To be met once it has none. */
    struct need place;  /* Only says where the hunt's own blocks are to run. */
    bool intermittent;  /* On another host, some of the compare's launches were slow. */
    double ruled_out;   /* The coarsest bound of the hosts on which the ends are alike. */
};

/* Also lists the hosts that are judged in the findings, whose arena holds the choice. */
struct hosts hosts_choose(const struct hunt *hunt, struct findings *findings);

/* Puts the need of the hosts before or after the hunt's own, and gives that a place. */
void hosts_settle_need(const struct hosts *hosts, struct need *need);

#endif
