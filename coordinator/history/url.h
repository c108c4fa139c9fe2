/* The addresses of repositories. What is returned is the caller's to free. */
#ifndef COORDINATOR_HISTORY_URL_H
#define COORDINATOR_HISTORY_URL_H

/* Fit to be shown: without a user name, password or token. */
char *url_public(const char *url);

/* A submodule's URL, which may begin with ./ or ../ and is then relative to its parent's. */
char *url_resolve(const char *parent, const char *url);

/* What to put before a commit id to get its page; NULL unless the host is of a known kind. */
char *url_commit_page(const char *url);

#endif
