/* Who may connect to a lab: one file for each in its keys/ folder, so that enrolling and revoking
 * need no running coordinator and no second writer of the store. Only public keys are kept. */
#ifndef COORDINATOR_CONFIG_MEMBERS_MEMBERS_H
#define COORDINATOR_CONFIG_MEMBERS_MEMBERS_H

#include <stdint.h>

#include "common/key.h"
#include "common/table.h"

enum {
    MEMBER_NAME_BYTES = 65
};

enum member_kind {
    MEMBER_USER,
    MEMBER_AGENT
};

struct member {
    enum member_kind kind;
    char name[MEMBER_NAME_BYTES]; /* Unique among users and agents together. */
    struct key key;               /* Public. */
    int64_t expires_ms;           /* Since 1970; 0 is never. */
    struct key old_key;           /* The one that `key` replaced; empty if none. */
    int64_t old_key_ends_ms;

    char team[MEMBER_NAME_BYTES]; /* Users. */
    bool admin;

    char pool[MEMBER_NAME_BYTES]; /* Agents. */
    bool builds;
    bool benches;
};

/* Names of members, teams and pools: letters, digits and `.-_@`. `what` is for the message. */
bool member_name_check(const char *what, const char *name, struct error *error);

/* Keeps other accounts out of a lab's folder, or a local coordinator's. */
void members_close_folder(const char *folder);

/* Gives the folder its own secret key, unless it has one. */
bool members_init(const char *lab_folder, struct error *error);
bool members_lab_secret(const char *lab_folder, struct key *secret, struct error *error);

/* Makes a key for the member, whose `key` is ignored. Fails if the name is taken. */
bool members_enroll(const char *lab_folder, const struct member *member, const char *address,
                    struct key_file *issued, struct error *error);
bool members_revoke(const char *lab_folder, const char *name, struct error *error);

/* Makes a new key for a member. The present one works for `overlap_ms` more, and any before it no
 * longer. Nothing changes unless `deliver` has taken the new key. */
bool members_rekey(const char *lab_folder, const char *name, const char *address,
                   int64_t overlap_ms, bool (*deliver)(const struct key_file *, struct error *),
                   struct error *error);

/* Gives the lab a new secret key, and the caller its public half. */
bool members_rekey_lab(const char *lab_folder, struct key *public_key, struct error *error);

/* Reads one file of keys/. */
bool member_read(const char *path, struct member *member, struct error *error);

/* The members, as last read. Start from {0}. */
struct members {
    struct table by_key;
    struct table by_name;
    int64_t folder_modified_ns;
    bool settled;
};

/* Reads the folder again if it has changed, and then gives true. Pointers to members die then. */
bool members_refresh(struct members *members, const char *lab_folder);
/* Adds a member that has no file. It lasts until the next refresh. */
void members_add(struct members *members, const struct member *member);
void members_clear(struct members *members);

/* NULL if unknown, revoked or expired. */
const struct member *members_with_key(const struct members *members, const char *key_hex);
const struct member *members_named(const struct members *members, const char *name);

/* [{user, team, admin, own_code, key, old_key_ends}] by name, for the caller to free. `teams` is
 * that part of the settings. */
struct doc *members_list_users(const struct members *members, const struct doc *teams);

#endif
