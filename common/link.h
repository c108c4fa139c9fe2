/* The dialling side of the protocol: blocking requests that are repeated until answered, through
 * broken connections and restarts. One thread uses a link at a time; a process may have several. */
#ifndef COMMON_LINK_H
#define COMMON_LINK_H

#include "common/key.h"
#include "common/wire.h"

struct link;

struct link_options {
    /* How long the coordinator may be out of reach before ERROR_UNREACHABLE; 0 is for ever. */
    int64_t patience_ms;
    /* Asked several times a second while waiting. True ends the call with ERROR_STALE. */
    bool (*interrupted)(void *context);
    /* Told when the connection is lost or cannot be made, and when it is back. */
    void (*on_reachable)(void *context, bool reachable);
    void *context;
};

struct link *link_new(const struct key_file *key, struct link_options options);
void link_free(struct link *link);
void link_set_patience(struct link *link, int64_t patience_ms);

/* The answer's body, which the caller frees; or NULL, with the coordinator's own error if it gave
 * one. A refused key is ERROR_REFUSED. `body` and `data` may be NULL. */
struct doc *link_call(struct link *link, const char *type, const struct doc *body,
                      const struct buffer *data, struct error *error);

/* For keeping several requests under way. They are answered, and taken, in the order sent. After a
 * failure, or link_forget, none is under way any more. */
void link_send(struct link *link, const char *type, const struct doc *body,
               const struct buffer *data);
bool link_receive(struct link *link, struct message *reply, struct error *error);
void link_forget(struct link *link);

/* Moves a blob over a link, in chunks, only if it is missing, and from where a break left off.
 * `lease` is {task, attempt} for an agent and NULL for a user. */

bool transfer_download(struct link *link, const struct doc *lease, const char *blobs_folder,
                       const char *hash, struct error *error);
bool transfer_upload(struct link *link, const struct doc *lease, const char *blobs_folder,
                     const char *hash, struct error *error);

#endif
