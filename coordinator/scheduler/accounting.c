/* Teams, pools and users, what each has used, and the order of turns that follows from it. */
#include <math.h>

#include "common/text.h"
#include "coordinator/scheduler/state.h"

void usage_counter_advance(struct usage_counter *usage, int64_t half_life_ms, int64_t now_ms)
{
    if (now_ms > usage->at_ms) {
        /* The exact solution of u' = running - u / life, so it matters not how often we look. */
        double life_seconds = (double)half_life_ms / 1000 / M_LN2;
        double faded = -expm1(-(double)(now_ms - usage->at_ms) / 1000 / life_seconds);
        usage->seconds += (usage->running * life_seconds - usage->seconds) * faded;
        usage->total_seconds += usage->running * (double)(now_ms - usage->at_ms) / 1000;
    }
    usage->at_ms = now_ms;
}

int accounting_compare_jobs(const struct job *left, const struct job *right)
{
    if (left->done != right->done) {
        return left->done > right->done ? -1 : 1;
    }
    if (left->submitted_ms != right->submitted_ms) {
        return left->submitted_ms < right->submitted_ms ? -1 : 1;
    }
    return (left->id > right->id) - (left->id < right->id);
}

const char *accounting_name(struct scheduler *scheduler, const char *name)
{
    char *interned = table_get(&scheduler->names, name);
    if (!interned && name) {
        interned = text_copy(name);
        table_put(&scheduler->names, name, interned);
    }
    return interned;
}

struct team *accounting_team(struct scheduler *scheduler, const char *name)
{
    name = name ? name : "";
    struct team *team = table_get(&scheduler->teams, name);
    if (!team) {
        team = memory_new(sizeof(*team));
        team->name = accounting_name(scheduler, name);
        team->share = 1;
        table_put(&scheduler->teams, name, team);
    }
    return team;
}

struct pool *accounting_pool(struct scheduler *scheduler, const char *name)
{
    name = name ? name : "";
    struct pool *pool = table_get(&scheduler->pools, name);
    if (!pool) {
        pool = memory_new(sizeof(*pool));
        pool->name = accounting_name(scheduler, name);
        table_put(&scheduler->pools, name, pool);
    }
    return pool;
}

static struct account *account_of(struct pool *pool, struct team *team)
{
    for (size_t i = 0; i < pool->account_count; i++) {
        if (pool->accounts[i]->team == team) {
            return pool->accounts[i];
        }
    }
    struct account *account = memory_new(sizeof(*account));
    account->team = team;
    account->pool = pool;
    POINTERS_ADD(pool->accounts, pool->account_count, pool->account_capacity, account);
    return account;
}

struct seat *accounting_seat(struct pool *pool, struct team *team, const char *user)
{
    struct account *account = account_of(pool, team);
    for (size_t i = 0; i < account->seat_count; i++) {
        if (account->seats[i]->user == user) {
            return account->seats[i];
        }
    }
    struct seat *seat = memory_new(sizeof(*seat));
    seat->user = user;
    seat->account = account;
    for (int urgency = 0; urgency < URGENCY_COUNT; urgency++) {
        seat->queues[urgency] = (struct queue){.seat = seat, .urgency = (enum urgency)urgency};
    }
    POINTERS_ADD(account->seats, account->seat_count, account->seat_capacity, seat);
    return seat;
}

static void advance(const struct scheduler *scheduler, struct seat *seat, int64_t now_ms)
{
    usage_counter_advance(&seat->usage, scheduler->half_life_ms, now_ms);
    usage_counter_advance(&seat->account->usage, scheduler->half_life_ms, now_ms);
}

void accounting_count_running(struct scheduler *scheduler, struct seat *seat, int change,
                              int64_t now_ms)
{
    advance(scheduler, seat, now_ms);
    seat->usage.running += change;
    seat->account->usage.running += change;
    seat->account->team->running += change;
}

bool accounting_at_limit(const struct team *team)
{
    return team->machines > 0 && team->running >= team->machines;
}

bool accounting_is_overdue(const struct queue *queue)
{
    return queue->urgency == URGENCY_PERSON && queue->seat->account->shut_out;
}

static int compare_numbers(double left, double right)
{
    return (left > right) - (left < right);
}

static int compare_accounts(const struct account *left, const struct account *right)
{
    int order = compare_numbers(left->rank_key, right->rank_key);
    order = order ? order : compare_numbers(right->team->share, left->team->share);
    return order ? order : strcmp(left->team->name, right->team->name);
}

static int compare_queues(const void *left_item, const void *right_item)
{
    const struct queue *left = *(struct queue *const *)left_item;
    const struct queue *right = *(struct queue *const *)right_item;
    int order = (right->urgency == URGENCY_RAISED) - (left->urgency == URGENCY_RAISED);
    order = order ? order : accounting_is_overdue(right) - accounting_is_overdue(left);
    order = order ? order : compare_accounts(left->seat->account, right->seat->account);
    order = order ? order : (int)left->urgency - (int)right->urgency;
    order = order ? order : compare_numbers(left->seat->rank_key, right->seat->rank_key);
    return order ? order : accounting_compare_jobs(left->tasks[0]->job, right->tasks[0]->job);
}

double accounting_long_task_seconds(const struct pool *pool)
{
    return pool->task_seconds > 0 ? pool->task_squares / pool->task_seconds : 1;
}

/* A running task counts as if it went on for as long again as the pool's tasks do. Without that,
 * the team that is behind would get every machine that is free at one moment. The length is the
 * same for all, since each task's own would tilt the shares against teams with long tasks. */
void accounting_update_rank_key(struct scheduler *scheduler, struct seat *seat, int64_t now_ms)
{
    struct account *account = seat->account;
    double lookahead = accounting_long_task_seconds(account->pool);
    advance(scheduler, seat, now_ms);
    seat->rank_key = seat->usage.seconds + seat->usage.running * lookahead;
    account->rank_key =
        (account->usage.seconds + account->usage.running * lookahead) / account->team->share;
}

/* By rank keys alone, a team that borrowed an idle pool would get nothing for a whole half-life
 * once another floods it. So its people keep one machine, for no more than half of the team's
 * share: after a task of length L they pause for G, where L / (L + G) is half the machines it is
 * due. */
static void find_shut_out(struct pool *pool, int64_t now_ms)
{
    double shares = 0;
    double machines = 1;
    for (size_t i = 0; i < pool->account_count; i++) {
        shares += pool->accounts[i]->team->share;
        machines += pool->accounts[i]->usage.running;
    }
    for (size_t i = 0; i < pool->account_count; i++) {
        struct account *account = pool->accounts[i];
        double due = machines * account->team->share / shares;
        double pause_ms = (double)account->last_task_ms * (2 / due - 1);
        account->shut_out =
            account->usage.running == 0 && (double)(now_ms - account->last_ended_ms) >= pause_ms;
    }
}

void accounting_rank(struct scheduler *scheduler, struct pool *pool, int64_t now_ms)
{
    find_shut_out(pool, now_ms);
    for (size_t i = 0; i < pool->queue_count; i++) {
        accounting_update_rank_key(scheduler, pool->queues[i]->seat, now_ms);
    }
    if (pool->queue_count > 1) {
        qsort(pool->queues, pool->queue_count, sizeof(void *), compare_queues);
    }
}

struct doc *scheduler_export_usage(struct scheduler *scheduler, int64_t now_ms)
{
    static const double forgotten_seconds = 0.001;
    struct doc *usage = doc_new_list();
    TABLE_EACH (entry, &scheduler->pools) {
        const struct pool *pool = entry->value;
        for (size_t i = 0; i < pool->account_count; i++) {
            const struct account *account = pool->accounts[i];
            for (size_t j = 0; j < account->seat_count; j++) {
                struct seat *seat = account->seats[j];
                advance(scheduler, seat, now_ms);
                if (seat->usage.seconds < forgotten_seconds) {
                    continue;
                }
                struct doc *row = doc_add_map(usage);
                doc_set_text(row, "pool", pool->name);
                doc_set_text(row, "team", account->team->name);
                doc_set_text(row, "user", seat->user);
                doc_set_number(row, "seconds", seat->usage.seconds);
            }
        }
    }
    return usage;
}

void scheduler_restore_usage(struct scheduler *scheduler, const struct doc *usage, int64_t age_ms,
                             int64_t now_ms)
{
    double left = exp2(-fmax((double)age_ms, 0) / (double)scheduler->half_life_ms);
    DOC_EACH (row, usage) {
        struct seat *seat = accounting_seat(accounting_pool(scheduler, doc_text(row, "pool")),
                                            accounting_team(scheduler, doc_text(row, "team")),
                                            accounting_name(scheduler, doc_text(row, "user")));
        double seconds = fmax(doc_number(row, "seconds", 0), 0) * left;
        advance(scheduler, seat, now_ms);
        seat->usage.seconds += seconds;
        seat->account->usage.seconds += seconds;
    }
}

static void free_account(struct account *account)
{
    for (size_t i = 0; i < account->seat_count; i++) {
        for (size_t urgency = 0; urgency < URGENCY_COUNT; urgency++) {
            free(account->seats[i]->queues[urgency].tasks);
        }
        free(account->seats[i]);
    }
    free(account->seats);
    free(account);
}

static void free_pool(void *value)
{
    struct pool *pool = value;
    for (size_t i = 0; i < pool->account_count; i++) {
        free_account(pool->accounts[i]);
    }
    free(pool->accounts);
    free(pool->agents);
    free(pool->spare);
    free(pool->queues);
    free(pool);
}

void accounting_clear_accounts(struct scheduler *scheduler)
{
    table_clear(&scheduler->pools, free_pool);
    table_clear(&scheduler->teams, free);
    table_clear(&scheduler->names, free);
}
