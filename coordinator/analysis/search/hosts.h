/* A pool's computers may differ, and a regression may show on only some. So the ends are compared
 * on each host by itself, and only launches on hosts that show the change go into the search. While
 * none does, all are used together. */
#ifndef COORDINATOR_ANALYSIS_SEARCH_HOSTS_H
#define COORDINATOR_ANALYSIS_SEARCH_HOSTS_H

#include "coordinator/analysis/search/series.h"

struct hosts {
    const bool *chosen;   /* By number, those whose launches the search is to use. NULL: all. */
    struct action urgent; /* To be taken in place of the search's own action, if it has one. */
    struct action last;   /* To be taken once it has none. */
    struct action place;  /* Only says where the search's own blocks are to run. */
    bool intermittent;    /* On another host, some of the compare's launches were slow. */
    double ruled_out;     /* The coarsest bound of the hosts on which the ends are alike. */
};

/* Also lists the hosts that are judged in the findings, whose arena holds the chosen ones. */
struct hosts hosts_choose(const struct series_search *search, struct findings *findings);

/* Puts the action of the hosts before or after the search's own, and gives that a place. */
void hosts_settle_action(const struct hosts *hosts, struct action *action);

#endif
