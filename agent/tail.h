/* The end of a stream, in bounded memory. Start from {.limit_bytes = ...}. */
#ifndef AGENT_TAIL_H
#define AGENT_TAIL_H

#include "common/doc.h"

struct tail {
    size_t limit_bytes;
    struct buffer kept; /* Up to twice the limit, so that adding stays cheap. */
};

void tail_add(struct tail *tail, const char *bytes, size_t size);

/* What fits the limit, from the start of a line if it had to be cut. The caller frees it. */
struct doc *tail_text(const struct tail *tail);

void tail_clear(struct tail *tail);

#endif
