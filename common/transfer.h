/* Moves a blob over a link, in chunks, only if it is missing, and from where a break left off.
 * `lease` is {task, attempt} for an agent and NULL for a user. */
#ifndef COMMON_TRANSFER_H
#define COMMON_TRANSFER_H

#include "common/link.h"

bool transfer_download(struct link *link, const struct doc *lease, const char *blobs_folder,
                       const char *hash, struct error *error);
bool transfer_upload(struct link *link, const struct doc *lease, const char *blobs_folder,
                     const char *hash, struct error *error);

#endif
