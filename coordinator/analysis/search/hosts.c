#include "coordinator/analysis/search/hosts.h"

#include <math.h>

#include "coordinator/analysis/search/segment.h"

struct host {
    size_t samples;
    size_t latest; /* The number of its last sample, plus 1; 0 if it has none. */
    enum segment_state state;
    struct action action;
    struct effect effect;
    bool in_share, looks_intermittent;
    double ruled_out;
};

static bool *only(struct arena *arena, size_t count, size_t host)
{
    bool *chosen = ARENA_ARRAY(arena, bool, count);
    chosen[host] = true;
    return chosen;
}

/* Compares the ends on one host: briefly, or else for the change that another is `showing`. */
static void judge(const struct series_search *search, const bool *chosen,
                  const struct host *showing, struct host *host)
{
    struct series_search own = *search;
    own.source.hosts = chosen;
    struct segment segment = segment_of_range(&own);
    segment.brief = !showing;
    segment.thorough = showing && showing->in_share;
    if (showing && !showing->in_share) {
        segment.prior.expected = fabs(showing->effect.size);
    }
    segment_judge_ends(&segment);
    host->state = segment.state;
    host->action = segment.action;
    host->effect = segment.ends.effect;
    host->in_share = segment.rule != NULL;
    host->looks_intermittent = segment.fitted && tails_look_intermittent(&segment.ends.tails);
    host->ruled_out = segment.ends.ruled_out;
    segment_clear(&segment);
}

static bool agree(const struct search_parameters *parameters, const struct host *one,
                  const struct host *other)
{
    double larger = fmax(fabs(one->effect.size), fabs(other->effect.size));
    double apart = fabs(one->effect.size - other->effect.size);
    return one->in_share == other->in_share &&
           (apart < larger * (1 - 1 / parameters->host_agreement_factor) ||
            apart <
                parameters->host_agreement_errors * hypot(one->effect.error, other->effect.error));
}

static struct action action_on(const struct host *all, size_t host, enum search_placement placement)
{
    struct action action = all[host].action;
    action.placement = placement;
    action.hosts[0] = host;
    action.host_count = 1;
    return action;
}

/* Goes on with the host that showed the change last, and those that agree with it. */
static void choose_showing(struct hosts *hosts, const struct search_parameters *parameters,
                           const struct host *all, size_t count, size_t anchor, bool *chosen)
{
    struct action *place = &hosts->place;
    place->placement = SEARCH_PLACE_PREFERRED;
    place->hosts[place->host_count++] = anchor;
    for (size_t i = 0; i < count; i++) {
        if (all[i].state == SEGMENT_ALIKE) {
            place->placement = SEARCH_PLACE_ONLY;
        }
        if (all[i].state == SEGMENT_NARROWING && i != anchor) {
            chosen[i] = agree(parameters, &all[i], &all[anchor]);
            if (place->host_count < SEARCH_MAX_HOSTS) {
                place->hosts[place->host_count++] = i;
            }
        }
    }
}

struct hosts hosts_choose(const struct series_search *search, struct findings *findings)
{
    const struct dataset *dataset = search->dataset;
    const struct dataset_series *series = search->source.series;
    size_t count = dataset->host_numbers.count;
    const struct line *range = &search->lines->range;
    bool same_bytes = dataset_builds_of(dataset, range->commits[0])->artifact ==
                      dataset_builds_of(dataset, range->commits[range->count - 1])->artifact;
    if (count <= 1 || series->sample_count == 0 || same_bytes) {
        return (struct hosts){0};
    }
    struct arena scratch = {0};
    struct host *all = ARENA_ARRAY(&scratch, struct host, count);
    size_t current = 0;
    for (size_t i = 0; i < series->sample_count; i++) {
        current = dataset->launches[series->samples[i].launch].host;
        all[current].latest = i + 1;
        all[current].samples++;
    }
    struct hosts hosts = {0};
    size_t anchor = SIZE_MAX;
    bool any_alike = false;
    for (size_t i = 0; i < count; i++) {
        judge(search, only(&scratch, count, i), NULL, &all[i]);
        any_alike |= all[i].state == SEGMENT_ALIKE;
        hosts.intermittent |= all[i].looks_intermittent && all[i].state != SEGMENT_NARROWING;
        if (all[i].state == SEGMENT_NARROWING &&
            (anchor == SIZE_MAX || all[i].latest > all[anchor].latest)) {
            anchor = i;
        }
    }
    bool shows = anchor != SIZE_MAX;

    bool *chosen = only(&findings->arena, count, shows ? anchor : current);
    size_t untried = SIZE_MAX;
    findings->hosts = ARENA_ARRAY(&findings->arena, struct search_host, count);
    for (size_t i = 0; i < count; i++) {
        if (shows && all[i].state != SEGMENT_NARROWING) {
            judge(search, only(&scratch, count, i), &all[anchor], &all[i]);
        }
        if (all[i].state == SEGMENT_NARROWING || all[i].state == SEGMENT_ALIKE) {
            findings->hosts[findings->host_count++] =
                (struct search_host){dataset->hosts[i].name, all[i].state == SEGMENT_NARROWING};
        }
        if (all[i].state == SEGMENT_ALIKE) {
            hosts.ruled_out = fmax(hosts.ruled_out, all[i].ruled_out);
        } else if (all[i].state == SEGMENT_UNDECIDED && dataset->hosts[i].ready &&
                   (untried == SIZE_MAX || i == current)) {
            untried = i;
        }
        chosen[i] |= !shows;
    }
    hosts.chosen = chosen;
    if (shows) {
        choose_showing(&hosts, dataset->parameters, all, count, anchor, chosen);
    } else {
        hosts.place = action_on(all, current, SEARCH_PLACE_PREFERRED);
    }

    /* Where one host shows the change and nothing hints that others differ, they are not asked. */
    bool wants_all = !shows || any_alike || dataset->mixed_hosts;
    if (wants_all && untried != SIZE_MAX && findings->host_count < SEARCH_MAX_HOSTS) {
        hosts.last = action_on(all, untried, SEARCH_PLACE_WHILE_READY);
    }
    if (series->sample_count <= 2 && all[current].samples == 1) {
        /* Each end has only been launched to learn its benchmarks, so any host will do. */
        hosts.urgent = all[current].action;
    } else if (!shows && hosts.last.count) {
        hosts.urgent = hosts.last;
    } else if (all[current].state == SEGMENT_UNDECIDED) {
        /* The last block ran where nothing is known yet, so that is where the lab has room. Its
         * launches count for nothing until the ends have been compared there. */
        hosts.urgent = action_on(all, current, SEARCH_PLACE_WHILE_READY);
    }
    arena_clear(&scratch);
    return hosts;
}

void hosts_settle_action(const struct hosts *hosts, struct action *action)
{
    if (!action->count) {
        *action = hosts->last;
    } else if (action->rounds && hosts->urgent.count) {
        *action = hosts->urgent;
    } else if (action->rounds) {
        action->placement = hosts->place.placement;
        action->host_count = hosts->place.host_count;
        for (size_t i = 0; i < action->host_count; i++) {
            action->hosts[i] = hosts->place.hosts[i];
        }
    }
}
