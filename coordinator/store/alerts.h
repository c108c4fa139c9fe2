/* What came in from forges, and what is owed to them and to outgoing webhooks. Times are since
 * 1970. The caller frees what is returned; NULL means that there is none. */
#ifndef COORDINATOR_STORE_ALERTS_H
#define COORDINATOR_STORE_ALERTS_H

#include "coordinator/store/store.h"

/* The job that an alert of this identity started, or 0. */
int64_t store_alert_job(struct store *store, const char *identity);
void store_add_alert_job(struct store *store, const char *identity, int64_t job);

/* False, and nothing is stored, if a delivery of this name came before. */
bool store_add_delivery(struct store *store, const char *name, const struct doc *post,
                        int64_t now_ms);
struct doc *store_take_post(struct store *store); /* The oldest that has not been taken. */
void store_forget_deliveries(struct store *store, int64_t before_ms);

/* Threads, as in server/forge/thread.h. Saving one leaves its time to publish alone. */
struct doc *store_thread(struct store *store, const char *key);
void store_save_thread(struct store *store, const struct doc *thread);
void store_link_thread(struct store *store, const char *key, int64_t job);
struct doc *store_thread_to_start(struct store *store, int64_t now_ms);

/* A thread that is urgent has news; one that is not has at most progress to show. A time of 0
 * takes it off the list. */
void store_schedule_thread(struct store *store, const char *key, int64_t due_ms, bool urgent);
/* {key, urgency, thread}; urgent ones come first. */
struct doc *store_thread_to_publish(struct store *store, const char *forge, int64_t now_ms,
                                    bool only_urgent);
int64_t store_thread_urgency(struct store *store, const char *key);

/* These make threads due, and add to their urgency: one; those that answer for a job, or for
 * another with one of its culprits; and the urgent ones that wait after a failure. */
void store_hasten_thread(struct store *store, const char *key, int64_t now_ms);
void store_hasten_job_threads(struct store *store, int64_t job, int64_t now_ms);
void store_hasten_failed_threads(struct store *store, int64_t now_ms);

/* A notice is one call of a webhook: {name, job or payload, url, failures}. A name counts once. */
void store_add_notice(struct store *store, const char *name, int64_t job, const struct doc *payload,
                      const char *url, int64_t now_ms);
struct doc *store_due_notice(struct store *store, const char *url, int64_t now_ms);
void store_schedule_notice(struct store *store, const char *name, int64_t due_ms, int64_t failures);

#endif
