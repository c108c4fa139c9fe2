#include "tests/golden/golden.h"

#include <math.h>
#include <stdlib.h>

#include "common/text.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

enum {
    LINE_COLUMNS = 200
};

static struct buffer printed;

void golden_print(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(&printed, format, arguments);
    va_end(arguments);
}

static struct doc *normalized(const struct doc *doc)
{
    if (doc_kind(doc) == DOC_REAL || doc_kind(doc) == DOC_INTEGER) {
        double number = doc_as_number(doc, 0);
        if (number != trunc(number)) {
            number = strtod(scratch_keep(text_format("%.6g", number)), NULL);
        }
        number = fabs(number) < 1e-9 ? 0 : number;
        return number == trunc(number) && fabs(number) < 1e15 ? doc_new_integer((int64_t)number)
                                                              : doc_new_number(number);
    }
    if (doc_kind(doc) == DOC_LIST) {
        struct doc *list = doc_new_list();
        DOC_EACH (item, doc) {
            doc_add_take(list, normalized(item));
        }
        return list;
    }
    if (doc_kind(doc) != DOC_MAP) {
        return doc_share(doc);
    }
    const struct doc *varying =
        json_of("['time', 'submitted', 'started', 'ended', 'revision', 'made_ms', 'hide']");
    const struct doc *keys = scratch_keep(doc_sorted_keys(doc));
    struct doc *map = doc_new_map();
    DOC_EACH (key, keys) {
        if (!doc_has_text(varying, doc_as_text(key))) {
            doc_set_take(map, doc_as_text(key), normalized(doc_get(doc, doc_as_text(key))));
        }
    }
    return map;
}

/* One line, or if that is long, a line for each member. */
static void print_value(const struct doc *doc, int indent)
{
    bool flat = doc_count(doc) == 0 || (doc_kind(doc) == DOC_LIST && !doc_count(doc_at(doc, 0)));
    struct buffer line = {0};
    for (const char *at = scratch_keep(doc_to_json(doc, DOC_PRETTY)); *at; at++) {
        if (*at == '\n') {
            at += strspn(at + 1, " ");
        } else {
            buffer_add_char(&line, *at);
        }
    }
    if (flat || line.size <= LINE_COLUMNS) {
        golden_print(" %s\n", buffer_text(&line));
    } else {
        golden_print("\n");
        DOC_EACH_MEMBER (member, doc) {
            golden_print("%*s%s:", indent, "", member.key);
            print_value(member.value, indent + 2);
        }
        DOC_EACH (item, doc) {
            golden_print("%*s-", indent, "");
            print_value(item, indent + 2);
        }
    }
    buffer_clear(&line);
}

void golden_print_json(const struct doc *doc)
{
    print_value(scratch_keep(normalized(doc)), 2);
}

void golden_check(const char *name)
{
    scratch_write("printed", buffer_text(&printed));
    const char *recorded =
        scratch_keep(text_format("\"$SOURCE_ROOT/tests/golden/recorded/%s.txt\"", name));
    if (getenv("GOLDEN_RECORD")) {
        shell_must("cat printed >%s", recorded);
    }
    struct outcome diff = shell_run("diff -u %s printed", recorded);
    ck_assert_msg(diff.code == 0, "if this change is meant, run `make golden`:\n%.3000s%s",
                  diff.out, diff.err);
}
