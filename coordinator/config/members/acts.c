#include "coordinator/config/members/acts.h"

#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "common/files.h"
#include "common/hash.h"
#include "common/text.h"

#define ENDING ".act"

enum {
    MAX_FILE_BYTES = 4096
};

bool acts_leave(const char *lab_folder, const char *act, const char *subject, struct error *error)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    const struct passwd *account = getpwuid(getuid());
    const char *person = getenv("SUDO_USER");
    struct doc *record = doc_new_map();
    doc_set_integer(record, "time", now.tv_sec);
    /* No member's name has a colon, so an account is not taken for one. */
    doc_set_format(record, "user", "account:%.64s",
                   person && *person ? person
                   : account         ? account->pw_name
                                     : "unknown");
    doc_set_text(record, "act", act);
    doc_set_text(record, "subject", subject);
    char *json = doc_to_json(record, DOC_COMPACT);
    /* Names sort by time. */
    char *path = text_format("%s/keys/%012lld.%09ld-%.8s" ENDING, lab_folder, (long long)now.tv_sec,
                             now.tv_nsec, hash_random().hex);
    bool ok = files_write(path, json, strlen(json), 0644, error);
    free(path);
    free(json);
    doc_free(record);
    return ok;
}

static bool read_act(const char *path, const char *name, void *acts, struct error *error)
{
    struct buffer json = {0};
    struct doc *act = text_ends(name, ENDING) && files_read(path, MAX_FILE_BYTES, &json, error)
                          ? doc_parse_json(buffer_text(&json), json.size, false, error)
                          : NULL;
    if (doc_text(act, "act")) {
        doc_set_text(act, "file", name);
        doc_add(acts, act);
    }
    doc_free(act);
    buffer_clear(&json);
    return true;
}

struct doc *acts_waiting(const char *lab_folder)
{
    struct doc *acts = doc_new_list();
    char *keys = text_format("%s/keys", lab_folder);
    files_each(keys, read_act, acts, &(struct error){0});
    free(keys);
    return acts;
}

void acts_remove(const char *lab_folder, const struct doc *acts)
{
    DOC_EACH (act, acts) {
        char *path = text_format("%s/keys/%s", lab_folder, doc_text(act, "file"));
        files_remove(path, &(struct error){0});
        free(path);
    }
}
