/* The addresses of repositories. What is returned is the caller's to free. */
#ifndef COORDINATOR_HISTORY_URL_H
#define COORDINATOR_HISTORY_URL_H

/* Fit to be shown: without a user name, password or token. */
char *url_public(const char *url);

/* Fit to be stored and given to git: as url_public, but SSH keeps its user name. */
char *url_without_secret(const char *url);

/* What an HTTP address holds before its host, decoded. All is NULL if there is nothing. */
struct url_login {
    char *site; /* Scheme, host and port. */
    char *user;
    char *password; /* May be NULL by itself. */
};

struct url_login url_login(const char *url); /* `url` may be NULL. */
void url_login_clear(struct url_login *login);

/* A submodule's URL, which may begin with ./ or ../ and is then relative to its parent's. */
char *url_resolve(const char *parent, const char *url);

/* What to put before a commit id to get its page; NULL unless the host is of a known kind. */
char *url_commit_page(const char *url);

#endif
