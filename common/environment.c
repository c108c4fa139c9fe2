#include "common/environment.h"

#include <ctype.h>
#include <string.h>
#include <uv.h>

#include "common/files.h"
#include "common/memory.h"
#include "common/system.h"
#include "common/text.h"

struct doc *environment_current(void)
{
    struct doc *environment = doc_new_map();
    uv_env_item_t *items = NULL;
    int count = 0;
    if (uv_os_environ(&items, &count) == 0) {
        for (int i = 0; i < count; i++) {
            environment_set(environment, items[i].name, items[i].value);
        }
        uv_os_free_environ(items, count);
    }
    return environment;
}

void environment_set(struct doc *environment, const char *name, const char *value)
{
    char *key = text_format("%s", name);
    for (size_t at = 0; SYSTEM_IGNORES_CASE && key[at]; at++) {
        key[at] = (char)toupper((unsigned char)key[at]);
    }
    if (value) {
        doc_set_text(environment, key, value);
    } else {
        doc_remove(environment, key);
    }
    free(key);
}

static void add_if_program(struct doc *found, const char *stem)
{
    static const char *const ENDINGS[] = {SYSTEM_PROGRAM_ENDINGS};
    for (size_t i = 0; i < COUNT_OF(ENDINGS); i++) {
        char *path = text_format("%s%s", stem, ENDINGS[i]);
        struct file_status status = files_status(path);
        if (status.kind == FILE_REGULAR && (status.executable || !SYSTEM_HAS_EXECUTE_BIT)) {
            doc_add_text(found, path);
        }
        free(path);
    }
}

struct doc *environment_find_programs(const struct doc *environment, const char *name)
{
    struct doc *found = doc_new_list();
    if (strpbrk(name, SYSTEM_SLASHES)) {
        add_if_program(found, name);
        return found;
    }
    const char *folders = doc_text_or(environment, "PATH", "");
    while (*(folders += strspn(folders, SYSTEM_PATH_SEPARATOR))) {
        size_t size = strcspn(folders, SYSTEM_PATH_SEPARATOR);
        char *stem = text_format("%.*s/%s", (int)size, folders, name);
        add_if_program(found, stem);
        free(stem);
        folders += size;
    }
    return found;
}
