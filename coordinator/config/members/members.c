#include "coordinator/config/members/members.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/files.h"
#include "common/lock.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/text.h"

enum {
    FORMAT_VERSION = 1,
    MAX_FILE_BYTES = 4096,
    /* A folder's modification time is coarse, so a second change this soon may not alter it. */
    SETTLE_MS = 100,
};

bool member_name_check(const char *what, const char *name, struct error *error)
{
    size_t size = name ? strlen(name) : 0;
    bool ok = size > 0 && size < MEMBER_NAME_BYTES && isalnum((unsigned char)name[0]);
    for (size_t at = 0; ok && at < size; at++) {
        ok = isalnum((unsigned char)name[at]) || strchr(".-_@", name[at]);
    }
    return ok || error_set(error, ERROR_INPUT,
                           "'%.80s' cannot name %s: use up to %d letters, digits and .-_@, "
                           "starting with a letter or digit",
                           name ? name : "", what, MEMBER_NAME_BYTES - 1);
}

/* Without the byte order mark and blank lines that an editor or a secret store may put first. */
static bool read_saved_text(const char *path, struct buffer *text, struct error *error)
{
    struct buffer saved = {0};
    bool ok = files_read(path, MAX_FILE_BYTES, &saved, error);
    const char *bytes = buffer_text(&saved);
    size_t size = saved.size;
    struct buffer converted = {0};
    ok = ok && (text_decode(&bytes, &size, &converted, error) || error_wrap(error, "%s", path));
    if (ok) {
        buffer_add_text(text, bytes + strspn(bytes, " \t\r\n"));
    }
    buffer_clear(&converted);
    buffer_clear(&saved);
    return ok;
}

void members_close_folder(const char *folder)
{
    struct stat status;
    if (stat(folder, &status) != 0 || !(status.st_mode & (S_IRWXG | S_IRWXO))) {
        return;
    }
    /* The sticky bit marks a folder such as /tmp, which others need. */
    if ((status.st_mode & S_ISVTX) || chmod(folder, S_IRWXU) != 0) {
        log_warning("folder-open",
                    "other accounts can read %s, which is shared or not this "
                    "account's; use a folder of its own",
                    folder);
    }
}

bool members_init(const char *lab_folder, struct error *error)
{
    char *keys = text_format("%s/keys", lab_folder);
    char *path = text_format("%s/lab.secret", lab_folder);
    char *line = text_format("%s\n", key_new_secret().hex);
    bool ok = files_make_folder(keys, error) &&
              (files_exist(path) || files_write(path, line, strlen(line), 0600, error));
    members_close_folder(lab_folder);
    free(line);
    free(path);
    free(keys);
    return ok;
}

bool members_lab_secret(const char *lab_folder, struct key *secret, struct error *error)
{
    char *path = text_format("%s/lab.secret", lab_folder);
    struct buffer text = {0};
    bool ok = read_saved_text(path, &text, error);
    buffer_truncate(&text, strcspn(buffer_text(&text), " \t\r\n"));
    if (!ok && error->kind == ERROR_NOT_FOUND) {
        error_fill(error, ERROR_INPUT,
                   "%s is not a lab: it has no lab.secret; `culprit lab init` makes one",
                   lab_folder);
    } else if (ok && !text_is_hex(buffer_text(&text), KEY_DIGITS)) {
        ok = error_set(error, ERROR_INPUT, "%s is damaged; restore it from a backup", path);
    } else if (ok) {
        memcpy(secret->hex, buffer_text(&text), sizeof secret->hex);
    }
    buffer_clear(&text);
    free(path);
    return ok;
}

static bool write_member(const char *path, const struct member *member, const struct key *key,
                         struct error *error)
{
    struct doc *record = doc_new_map();
    doc_set_integer(record, "version", FORMAT_VERSION);
    doc_set_text(record, "name", member->name);
    doc_set_text(record, "key", key->hex);
    doc_set_text(record, "kind", member->kind == MEMBER_AGENT ? "agent" : "user");
    if (member->kind == MEMBER_AGENT) {
        doc_set_text(record, "pool", member->pool);
        doc_set_flag(record, "builds", member->builds);
        doc_set_flag(record, "benches", member->benches);
    } else {
        doc_set_text(record, "team", member->team);
        doc_set_flag(record, "admin", member->admin);
    }
    if (member->expires_ms) {
        doc_set_integer(record, "expires_ms", member->expires_ms);
    }
    if (*member->old_key.hex) {
        doc_set_text(record, "old_key", member->old_key.hex);
        doc_set_integer(record, "old_key_ends_ms", member->old_key_ends_ms);
    }
    struct buffer json = {0};
    doc_write_json(record, DOC_PRETTY, &json);
    buffer_add_char(&json, '\n');
    bool ok = files_write(path, json.bytes, json.size, 0644, error);
    buffer_clear(&json);
    doc_free(record);
    return ok;
}

static bool check_names(const struct member *member, struct error *error)
{
    return member->kind == MEMBER_AGENT ? member_name_check("an agent", member->name, error) &&
                                              member_name_check("a pool", member->pool, error)
                                        : member_name_check("a user", member->name, error) &&
                                              member_name_check("a team", member->team, error);
}

static struct key_file new_key_file(const struct member *member, const char *address,
                                    const struct key *lab_secret)
{
    struct key_file file = {.lab = key_public(lab_secret), .secret = key_new_secret()};
    snprintf(file.kind, sizeof file.kind, "%s", member->kind == MEMBER_AGENT ? "agent" : "user");
    snprintf(file.name, sizeof file.name, "%s", member->name);
    snprintf(file.address, sizeof file.address, "%s", address);
    return file;
}

/* Changes to keys happen one at a time. */
static struct lock *lock_keys(const char *lab_folder, struct error *error)
{
    char *path = text_format("%s/lab.secret", lab_folder);
    struct lock *lock = lock_take(path, LOCK_EXCLUSIVE, true, error);
    free(path);
    return lock;
}

bool members_enroll(const char *lab_folder, const struct member *member, const char *address,
                    struct key_file *issued, struct error *error)
{
    struct key lab_secret;
    if (!check_names(member, error) || !members_lab_secret(lab_folder, &lab_secret, error)) {
        return false;
    }
    struct key_file file = new_key_file(member, address, &lab_secret);
    struct key public_key = key_public(&file.secret);

    char *path = text_format("%s/keys/%s.json", lab_folder, member->name);
    struct lock *one_at_a_time = lock_keys(lab_folder, error);
    bool ok = one_at_a_time != NULL;
    if (ok && files_exist(path)) {
        ok = error_set(error, ERROR_INPUT,
                       "%s is already enrolled; for a new key, run `culprit lab rekey %s %s`",
                       member->name, lab_folder, member->name);
    }
    ok = ok && write_member(path, member, &public_key, error);
    lock_release(one_at_a_time);
    free(path);
    if (ok) {
        *issued = file;
    }
    return ok;
}

static bool refuse_stranger(const char *lab_folder, const char *name, struct error *error)
{
    struct members members = {0};
    members_refresh(&members, lab_folder);
    struct doc *names = doc_new_list();
    TABLE_EACH (entry, &members.by_name) {
        doc_add_text(names, entry->key);
    }
    const char *meant = doc_suggest(names, name);
    if (meant) {
        error_fill(error, ERROR_NOT_FOUND, "nobody named %s is enrolled; did you mean %s?", name,
                   meant);
    } else {
        error_fill(error, ERROR_NOT_FOUND,
                   "nobody named %s is enrolled; %s/keys has a file for each member", name,
                   lab_folder);
    }
    doc_free(names);
    members_clear(&members);
    return false;
}

bool members_revoke(const char *lab_folder, const char *name, struct error *error)
{
    if (!member_name_check("a member", name, error)) {
        return false;
    }
    char *path = text_format("%s/keys/%s.json", lab_folder, name);
    /* Otherwise a new key that is being made could bring the member back. */
    struct lock *one_at_a_time = lock_keys(lab_folder, error);
    bool ok = one_at_a_time && (files_exist(path) ? files_remove(path, error)
                                                  : refuse_stranger(lab_folder, name, error));
    lock_release(one_at_a_time);
    free(path);
    return ok;
}

bool members_rekey(const char *lab_folder, const char *name, const char *address,
                   int64_t overlap_ms, bool (*deliver)(const struct key_file *, struct error *),
                   struct error *error)
{
    struct key lab_secret;
    if (!member_name_check("a member", name, error) ||
        !members_lab_secret(lab_folder, &lab_secret, error)) {
        return false;
    }
    char *path = text_format("%s/keys/%s.json", lab_folder, name);
    struct member member = {0};
    struct lock *one_at_a_time = lock_keys(lab_folder, error);
    bool ok = one_at_a_time && (files_exist(path) ? member_read(path, &member, error)
                                                  : refuse_stranger(lab_folder, name, error));
    if (ok) {
        struct key_file file = new_key_file(&member, address, &lab_secret);
        struct key public_key = key_public(&file.secret);
        member.old_key = member.key;
        member.old_key_ends_ms = clock_unix_ms() + overlap_ms;
        ok = deliver(&file, error) && write_member(path, &member, &public_key, error);
    }
    lock_release(one_at_a_time);
    free(path);
    return ok;
}

bool members_rekey_lab(const char *lab_folder, struct key *public_key, struct error *error)
{
    if (!members_lab_secret(lab_folder, &(struct key){0}, error)) {
        return false;
    }
    struct key secret = key_new_secret();
    char *path = text_format("%s/lab.secret", lab_folder);
    char *line = text_format("%s\n", secret.hex);
    struct stat before;
    /* Under sudo, the file must stay readable by the account that serves the lab. */
    bool ok =
        (stat(path, &before) == 0 || error_set(error, ERROR_MACHINE, "cannot read %s", path)) &&
        files_write(path, line, strlen(line), 0600, error) &&
        (before.st_uid == geteuid() || chown(path, before.st_uid, before.st_gid) == 0 ||
         error_set(error, ERROR_MACHINE, "cannot give %s back to its owner", path));
    if (ok) {
        *public_key = key_public(&secret);
    }
    free(line);
    free(path);
    return ok;
}

static bool member_from(const struct doc *record, struct member *member, struct error *error)
{
    if (doc_integer(record, "version", 0) != FORMAT_VERSION ||
        !text_is_hex(doc_text(record, "key"), KEY_DIGITS)) {
        return error_set(error, ERROR_INPUT, "it is damaged, or from a newer Culprit");
    }
    *member = (struct member){
        .kind = doc_text_is(record, "kind", "agent") ? MEMBER_AGENT : MEMBER_USER,
        .expires_ms = doc_integer(record, "expires_ms", 0),
        .old_key_ends_ms = doc_integer(record, "old_key_ends_ms", 0),
        .admin = doc_flag(record, "admin"),
        .builds = doc_flag(record, "builds"),
        .benches = doc_flag(record, "benches"),
    };
    snprintf(member->key.hex, sizeof member->key.hex, "%s", doc_text_or(record, "key", ""));
    snprintf(member->old_key.hex, sizeof member->old_key.hex, "%s",
             doc_text_or(record, "old_key", ""));
    snprintf(member->name, sizeof member->name, "%s", doc_text_or(record, "name", ""));
    snprintf(member->team, sizeof member->team, "%s", doc_text_or(record, "team", ""));
    snprintf(member->pool, sizeof member->pool, "%s", doc_text_or(record, "pool", ""));
    return check_names(member, error);
}

/* A copy under another name would keep the key alive after it is revoked. */
static bool check_file_name(const char *path, const struct member *member, struct error *error)
{
    char *ending = text_format("/%s.json", member->name);
    bool ok = text_ends(path, ending);
    free(ending);
    return ok ||
           error_set(error, ERROR_INPUT, "it holds the key of %s, so it must be named %s.json",
                     member->name, member->name);
}

bool member_read(const char *path, struct member *member, struct error *error)
{
    struct buffer json = {0};
    if (!read_saved_text(path, &json, error)) {
        return false;
    }
    struct doc *record = doc_parse_json(buffer_text(&json), json.size, false, error);
    bool ok = record && member_from(record, member, error) && check_file_name(path, member, error);
    doc_free(record);
    buffer_clear(&json);
    return ok || error_wrap(error, "%s", path);
}

void members_add(struct members *members, const struct member *member)
{
    if (!table_get(&members->by_name, member->name)) {
        struct member *kept = memory_copy(member, sizeof *member);
        table_put(&members->by_name, kept->name, kept);
        table_put(&members->by_key, kept->key.hex, kept);
        if (*kept->old_key.hex) {
            table_put(&members->by_key, kept->old_key.hex, kept);
        }
    }
}

struct refresh {
    const struct members *known;
    struct members fresh;
};

static bool load_member(const char *path, const char *name, void *context, struct error *error)
{
    struct refresh *refresh = context;
    struct member member;
    if (!text_ends(name, ".json")) {
        return true;
    }
    if (member_read(path, &member, error)) {
        members_add(&refresh->fresh, &member);
        return true;
    }
    log_warning("key-ignored", "%s", error->message);
    /* A read that fails, as when descriptors run out, revokes nobody. */
    char *stem = text_copy_part(name, strlen(name) - strlen(".json"));
    const struct member *known = table_get(&refresh->known->by_name, stem);
    if (known && error->kind == ERROR_MACHINE) {
        members_add(&refresh->fresh, known);
    }
    free(stem);
    return true;
}

bool members_refresh(struct members *members, const char *lab_folder)
{
    char *keys = text_format("%s/keys", lab_folder);
    int64_t modified_ns = files_status(keys).modified_ns;
    bool stale = !members->settled || modified_ns != members->folder_modified_ns;
    struct refresh refresh = {
        .known = members,
        .fresh = {.folder_modified_ns = modified_ns,
                  .settled = llabs(clock_unix_ms() - modified_ns / 1000000) > SETTLE_MS},
    };
    struct error error;
    /* A folder that cannot be listed revokes nobody. */
    bool read = stale && files_each(keys, load_member, &refresh, &error);
    members_clear(read ? members : &refresh.fresh);
    if (read) {
        *members = refresh.fresh;
    }
    free(keys);
    return read;
}

void members_clear(struct members *members)
{
    table_clear(&members->by_key, NULL);
    table_clear(&members->by_name, free);
    *members = (struct members){0};
}

static const struct member *unless_expired(const struct member *member)
{
    return member && member->expires_ms && member->expires_ms <= clock_unix_ms() ? NULL : member;
}

const struct member *members_with_key(const struct members *members, const char *key_hex)
{
    const struct member *member = unless_expired(table_get(&members->by_key, key_hex));
    bool replaced = member && !text_equal(key_hex, member->key.hex) &&
                    member->old_key_ends_ms <= clock_unix_ms();
    return replaced ? NULL : member;
}

const struct member *members_named(const struct members *members, const char *name)
{
    return unless_expired(table_get(&members->by_name, name));
}

struct doc *members_list_users(const struct members *members, const struct doc *teams)
{
    struct doc *set = doc_new_map();
    TABLE_EACH (entry, &members->by_name) {
        doc_set_flag(set, entry->key, true);
    }
    struct doc *names = doc_sorted_keys(set);
    struct doc *users = doc_new_list();
    DOC_EACH (name, names) {
        const struct member *member = members_named(members, doc_as_text(name));
        if (!member || member->kind != MEMBER_USER) {
            continue;
        }
        struct doc *user = doc_add_map(users);
        doc_set_text(user, "user", member->name);
        doc_set_text(user, "team", member->team);
        doc_set_flag(user, "admin", member->admin);
        doc_set_flag(user, "own_code", doc_flag(doc_get(teams, member->team), "own_code"));
        doc_set_text(user, "key", member->key.hex);
        if (member->old_key_ends_ms > clock_unix_ms()) {
            doc_set_integer(user, "old_key_ends", member->old_key_ends_ms / 1000);
        }
    }
    doc_free(names);
    doc_free(set);
    return users;
}
