#include "coordinator/results/filter.h"

#include <string.h>

#include "common/table.h"

void filter_add_escaped(struct buffer *out, const char *text, size_t size, bool glob)
{
    for (size_t at = 0; at < size; at++) {
        if (glob && (text[at] == '*' || text[at] == '?')) {
            /* Some engines match bytes, to which one character may be several. */
            buffer_add_text(out, text[at] == '*' ? ".*" : ".+");
            continue;
        }
        /* Not `]` or `}`: POSIX leaves their escapes undefined, and libstdc++ may refuse them. */
        if (strchr(".[\\()*+?{|^$", text[at])) {
            buffer_add_char(out, '\\');
        }
        buffer_add_char(out, text[at]);
    }
}

void filter_regex_of_parts(const struct wanted *wanted, size_t count,
                           size_t (*part_size)(const char *name), struct buffer *out)
{
    if (count == 0) {
        buffer_add_text(out, ".");
        return;
    }
    struct table seen = {0};
    struct buffer choice = {0};
    for (size_t at = 0; at < count; at++) {
        buffer_truncate(&choice, 0);
        filter_add_escaped(&choice, wanted[at].name, part_size(wanted[at].name), wanted[at].glob);
        if (!table_get(&seen, buffer_text(&choice))) {
            buffer_format(out, "%s%s", seen.count ? "|" : "^(", buffer_text(&choice));
            table_put(&seen, buffer_text(&choice), out);
        }
    }
    buffer_add_text(out, ")$");
    buffer_clear(&choice);
    table_clear(&seen, NULL);
}

void filter_regex(const struct wanted *wanted, size_t count, struct buffer *out)
{
    filter_regex_of_parts(wanted, count, strlen, out);
}

size_t filter_shared_size(const struct wanted *wanted, size_t count)
{
    if (count == 0) {
        return 0;
    }
    const char *first = wanted[0].name;
    size_t size = strlen(first);
    for (size_t at = 0; at < count; at++) {
        const char *name = wanted[at].name;
        size_t same = 0;
        while (same < size && name[same] == first[same] &&
               !(wanted[at].glob && strchr("*?", name[same]))) {
            same++;
        }
        size = same;
    }
    while (size > 0 && (first[size] & 0xC0) == 0x80) {
        size--;
    }
    return size;
}

void filter_dotnet_glob(const struct wanted *wanted, size_t count, struct buffer *out)
{
    const char *name = count ? wanted[0].name : "";
    size_t size = count == 1 ? strlen(name) : filter_shared_size(wanted, count);
    for (size_t at = 0; at < size; at++) {
        /* `dotnet run` and Windows' shells would each take these for their own, and a first `@`
         * names a file of arguments. */
        bool special = strchr("\"\\%", name[at]) || (at == 0 && name[at] == '@');
        buffer_add_char(out, (char)(special ? '?' : name[at]));
    }
    buffer_add_text(out, count == 1 ? "" : "*");
}

size_t filter_dotnet_family_size(const char *name)
{
    return strcspn(name, "(");
}
