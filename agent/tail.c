#include "agent/tail.h"

#include <string.h>

void tail_add(struct tail *tail, const char *bytes, size_t size)
{
    struct buffer *kept = &tail->kept;
    buffer_add(kept, bytes, size);
    if (kept->size > 2 * tail->limit_bytes) {
        /* One byte over, by which tail_text knows of the cut. */
        size_t keep = tail->limit_bytes + 1;
        memmove(kept->bytes, kept->bytes + kept->size - keep, keep);
        buffer_truncate(kept, keep);
    }
}

struct doc *tail_text(const struct tail *tail)
{
    const char *start = buffer_text(&tail->kept);
    const char *end = start + tail->kept.size;
    if (tail->kept.size > tail->limit_bytes) {
        start = end - tail->limit_bytes;
        const char *newline = memchr(start - 1, '\n', tail->limit_bytes / 2);
        start = newline ? newline + 1 : start;
    }
    return doc_new_text_part(start, (size_t)(end - start));
}

void tail_clear(struct tail *tail)
{
    buffer_clear(&tail->kept);
}
