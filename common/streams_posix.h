#ifndef COMMON_STREAMS_POSIX_H
#define COMMON_STREAMS_POSIX_H

/* Occupies each of stdin, stdout and stderr that is closed. A file would otherwise get its number
 * and receive the log, and libuv aborts on closing such a one. Writing to them still fails. */
void streams_occupy_closed(void);

#endif
