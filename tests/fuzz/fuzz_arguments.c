#include <stdlib.h>
#include <string.h>

#include "common/text.h"
#include "coordinator/cli/command.h"
#include "coordinator/config/flags/arguments.h"

enum {
    MAX_WORDS = 64
};

int LLVMFuzzerTestOneInput(const unsigned char *bytes, size_t size);

/* One word to a line. A `/culprit bisect` comment brings such words from outside. */
int LLVMFuzzerTestOneInput(const unsigned char *bytes, size_t size)
{
    char *text = text_copy_part((const char *)bytes, size);
    const char *words[MAX_WORDS];
    size_t count = 0;
    for (char *rest = text; rest && count < MAX_WORDS;) {
        words[count++] = strsep(&rest, "\n");
    }
    struct error error;
    struct invocation invocation;
    if (arguments_parse(COMMANDS, words, count, &invocation, &error) && !invocation.wants_help &&
        invocation.command == &BISECT_COMMAND) {
        arguments_read_range(invocation.operands, invocation.options, &error);
    }
    invocation_clear(&invocation);
    free(text);
    return 0;
}
