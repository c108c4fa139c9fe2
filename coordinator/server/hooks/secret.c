#include "coordinator/server/hooks/secret.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "common/files.h"
#include "common/log.h"
#include "common/text.h"

static char *read_line(const char *path, struct error *error)
{
    struct buffer file = {0};
    bool ok = files_read(path, SECRET_MAX_BYTES, &file, error);
    const char *start = buffer_text(&file);
    size_t size = file.size;
    struct buffer converted = {0};
    ok = ok && text_decode(&start, &size, &converted, error);
    while (size > 0 && isspace((unsigned char)start[size - 1])) {
        size--;
    }
    for (; size > 0 && isspace((unsigned char)*start); size--) {
        start++;
    }
    if (ok && (size == 0 || strcspn(start, "\r\n") < size)) {
        ok = error_set(error, ERROR_INPUT, "%s must hold one line: the secret alone", path);
    }
    char *line = ok ? text_copy_part(start, size) : NULL;
    buffer_clear(&converted);
    buffer_clear(&file);
    return line;
}

char *secret_read(const char *lab_folder, const struct doc *settings, const char *key)
{
    const char *name = doc_text(settings, key);
    if (!name) {
        return NULL;
    }
    struct error error;
    char *path = files_path_from(lab_folder, name);
    char *secret = read_line(path, &error);
    if (!secret) {
        log_error("secret-unusable", "%s: %s; fix it and send SIGHUP", key, error.message);
    }
    free(path);
    return secret;
}
