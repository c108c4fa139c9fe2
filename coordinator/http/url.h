/* Percent-encoding. What is returned is the caller's to free. */
#ifndef COORDINATOR_HTTP_URL_H
#define COORDINATOR_HTTP_URL_H

#include <stdbool.h>
#include <stddef.h>

/* Safe as one segment of a path or one value of a query. */
char *url_encode(const char *text);

/* Gives valid UTF-8. In a `form`, + stands for a space. */
char *url_decode(const char *bytes, size_t size, bool form);

#endif
