#include "coordinator/jobs/audit.h"

#include <stdlib.h>

#include "common/text.h"

/* A launch this short has done little more than start a shell. */
#define INSTANT_SECONDS 0.1
/* Less is a pipe's reader finishing, or a child on its way out. */
#define BRIEF_SECONDS 0.02
#define UNTIMED_SHARE 0.25
/* With this, the warm-up holds nine tenths of the work. */
#define OVERWHELMING_RATIO 10
#define SLOWER_WARMUP_RATIO 1.2

enum severity {
    SEVERITY_NONE,
    SEVERITY_MAY_MISS, /* A change may have been missed. One that is seen is real. */
    SEVERITY_FATAL,    /* No launch can show the commits' effect. */
};

static bool stops_for_files(struct turn *turn, const struct measurements *pool,
                            const struct launch_audit *audit, enum severity least)
{
    const char *work_tree = doc_text(pool->recipe, "repo");
    enum audit_finding finding = audit->finding;
    char *tracked = NULL;
    /* The artifacts may leave out a file that the commits have. */
    DOC_EACH (file, audit->work_tree_files) {
        const char *name = doc_as_text(file);
        if (!tracked && work_tree && name && finding != AUDIT_INSTALLED &&
            history_file_differs(turn->job->history, pool->baseline->commit.hex,
                                 pool->compare->commit.hex, name)) {
            tracked = text_format("%s/%s", work_tree, name);
            finding = AUDIT_WORK_TREE;
        }
    }
    /* Such a file surely stands in for one that differs between the ends. */
    bool certain = finding == AUDIT_INSTALLED || finding == AUDIT_WORK_TREE;
    enum severity severity = finding == AUDIT_NOTHING       ? SEVERITY_NONE
                             : certain && !audit->differing ? SEVERITY_FATAL
                                                            : SEVERITY_MAY_MISS;
    if (severity >= least) {
        conclusion_fail_for_file(&turn->conclusion, finding, tracked ? tracked : audit->path,
                                 pool->recipe);
    }
    free(tracked);
    return severity >= least;
}

static enum severity judge_background(const struct audited_end *end)
{
    double timed = end->first_seconds;
    double untimed = end->background_seconds;
    if (end->background == BACKGROUND_NONE) {
        return SEVERITY_NONE;
    }
    if (end->background == BACKGROUND_IDLE) {
        return timed < INSTANT_SECONDS ? SEVERITY_MAY_MISS : SEVERITY_NONE;
    }
    if (untimed > BRIEF_SECONDS && untimed > 2 * timed) {
        return SEVERITY_FATAL;
    }
    bool matters = end->background == BACKGROUND_BUSY || untimed > UNTIMED_SHARE * timed;
    return matters ? SEVERITY_MAY_MISS : SEVERITY_NONE;
}

/* A warm-up may well compile what the later launches run. Where a harness measures, it may also
 * prepare their data, so only a warm-up that has become slower is suspect. */
static enum severity judge_warmup(const struct audited_end *end, const struct audited_end *baseline,
                                  bool metered)
{
    if (!end->has_later || end->reuses == REUSES_CODE) {
        return SEVERITY_NONE;
    }
    if (metered && end->reuses == REUSES_NOTHING && !end->later_writes) {
        return SEVERITY_FATAL;
    }
    bool overwhelms = metered && end->reuses != REUSES_UNKNOWN &&
                      end->first_seconds > OVERWHELMING_RATIO * end->later_seconds;
    bool slower = end->first_seconds > SLOWER_WARMUP_RATIO * baseline->first_seconds;
    return overwhelms || slower ? SEVERITY_MAY_MISS : SEVERITY_NONE;
}

/* What holds for one end alone is no reason to stop early: it may be the change itself. */
static enum severity judge_both(enum severity baseline, enum severity compare)
{
    return compare == SEVERITY_FATAL && baseline != SEVERITY_FATAL ? SEVERITY_MAY_MISS : compare;
}

static bool stops(struct turn *turn, enum severity least)
{
    for (size_t i = 0; i < turn->job->pool_count; i++) {
        const struct measurements *pool = &turn->job->pools[i];
        struct launch_audit audit = launch_audit_decode(pool->audit);
        const struct audited_end *baseline = &audit.ends[0];
        const struct audited_end *compare = &audit.ends[1];
        bool metered = pool->catalog.meter != METER_NONE;
        if (stops_for_files(turn, pool, &audit, least)) {
            return true;
        }
        if (judge_both(judge_background(baseline), judge_background(compare)) >= least) {
            conclusion_fail_for_background(&turn->conclusion, compare);
            return true;
        }
        if (judge_both(judge_warmup(baseline, baseline, metered),
                       judge_warmup(compare, baseline, metered)) >= least) {
            conclusion_fail_for_warmup(&turn->conclusion, compare);
            return true;
        }
    }
    return false;
}

bool audit_stops(struct turn *turn)
{
    return stops(turn, SEVERITY_FATAL);
}

void audit_review(struct turn *turn)
{
    struct conclusion *conclusion = &turn->conclusion;
    if (!conclusion->report || conclusion->error.kind != ERROR_NONE) {
        return;
    }
    const struct planned_job *job = turn->job;
    for (size_t i = 0; i < job->pool_count; i++) {
        if (launch_audit_decode(job->pools[i].audit).editable) {
            conclusion_note_editable(conclusion);
        }
    }
    if (turn->input->stop || !conclusion->clears || stops(turn, SEVERITY_MAY_MISS)) {
        return;
    }
    bool gave_example = false;
    for (size_t i = 0; i < job->pool_count; i++) {
        struct launch_audit audit = launch_audit_decode(job->pools[i].audit);
        /* One example of a file that differs serves for all pools. */
        if (job->pools[i].audit && !(audit.differing && gave_example)) {
            conclusion_note_audit(conclusion, &audit);
            gave_example |= audit.differing != NULL;
        }
    }
}
