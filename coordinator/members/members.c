#include "coordinator/members/members.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "common/clock.h"
#include "common/files.h"
#include "common/lock.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/text.h"

enum {
    FORMAT_VERSION = 1,
    MAX_FILE_BYTES = 4096,
    /* A folder's time is coarse: a second change this soon may leave it as it was. */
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

bool members_init(const char *lab_folder, struct error *error)
{
    char *keys = text_format("%s/keys", lab_folder);
    char *path = text_format("%s/lab.secret", lab_folder);
    char *line = text_format("%s\n", key_new_secret().hex);
    bool ok = files_make_folder(keys, error) &&
              (files_exist(path) || files_write(path, line, strlen(line), 0600, error));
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

bool members_enroll(const char *lab_folder, const struct member *member, const char *address,
                    struct key_file *issued, struct error *error)
{
    struct key lab_secret;
    if (!check_names(member, error) || !members_lab_secret(lab_folder, &lab_secret, error)) {
        return false;
    }
    struct key_file file = {.lab = key_public(&lab_secret), .secret = key_new_secret()};
    snprintf(file.kind, sizeof file.kind, "%s", member->kind == MEMBER_AGENT ? "agent" : "user");
    snprintf(file.name, sizeof file.name, "%s", member->name);
    snprintf(file.address, sizeof file.address, "%s", address);
    struct key public_key = key_public(&file.secret);

    char *secret_path = text_format("%s/lab.secret", lab_folder);
    char *path = text_format("%s/keys/%s.json", lab_folder, member->name);
    struct lock *one_at_a_time = lock_take(secret_path, LOCK_EXCLUSIVE, true, error);
    bool ok = one_at_a_time != NULL;
    if (ok && files_exist(path)) {
        ok =
            error_set(error, ERROR_INPUT,
                      "%s is already enrolled; for a new key, first run `culprit lab revoke %s %s`",
                      member->name, lab_folder, member->name);
    }
    ok = ok && write_member(path, member, &public_key, error);
    lock_release(one_at_a_time);
    free(path);
    free(secret_path);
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
    bool ok =
        files_exist(path) ? files_remove(path, error) : refuse_stranger(lab_folder, name, error);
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
        .admin = doc_flag(record, "admin"),
        .builds = doc_flag(record, "builds"),
        .benches = doc_flag(record, "benches"),
    };
    snprintf(member->key.hex, sizeof member->key.hex, "%s", doc_text_or(record, "key", ""));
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
    /* Nor does a folder that cannot be listed. */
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
    return unless_expired(table_get(&members->by_key, key_hex));
}

const struct member *members_named(const struct members *members, const char *name)
{
    return unless_expired(table_get(&members->by_name, name));
}
