#include "common/spawn_posix.h"
#include "common/text.h"
#include "common/version.h"
#include "coordinator/cli/console.h"
#include "coordinator/cli/help.h"
#include "coordinator/cli/interrupt.h"
#include "coordinator/cli/outcome.h"
#include "coordinator/config/flags/arguments.h"

static bool has_word(const char *const *words, const char *wanted)
{
    while (*words && !text_equal(*words, wanted)) {
        words++;
    }
    return *words != NULL;
}

/* Help that nobody asked for answers a mistake, so it goes to stderr. */
static int show_help(const struct invocation *invocation, bool asked)
{
    struct style style = console_style(asked ? stdout : stderr);
    struct buffer out = {0};
    if (invocation->command) {
        help_command(invocation->command, style, &out);
    } else {
        help_overview(invocation_operand(invocation, 0), style, &out);
    }
    if (asked) {
        console_print(&out);
    } else {
        fputs(buffer_text(&out), stderr);
    }
    buffer_clear(&out);
    return asked ? EXIT_DONE : EXIT_BAD_INPUT;
}

static int show_error(const struct error *error, bool json)
{
    if (interrupt_wanted()) {
        console_note("Interrupted.");
        return interrupt_exit_code();
    }
    console_error(error);
    if (json) {
        struct doc *answer = doc_new_map();
        struct doc *fields = doc_set_map(answer, "error");
        doc_set_text(fields, "kind", error_kind_name(error->kind));
        doc_set_text(fields, "message", error->message);
        console_print_json(answer);
        doc_free(answer);
    }
    return error_exit_code(error);
}

int main(int argc, char **argv)
{
    spawn_occupy_closed_streams();
    const char *const *words = (const char *const *)argv + (argc > 0);
    if (text_equal(words[0], "--version") || text_equal(words[0], "-V") ||
        text_equal(words[0], "version")) {
        console_print_line("culprit " CULPRIT_VERSION);
        return EXIT_DONE;
    }
    struct invocation invocation;
    struct error error = {0};
    int code = EXIT_WITH_ERROR;
    if (arguments_parse(COMMANDS, words, (size_t)(argc - (argc > 0)), &invocation, &error)) {
        bool asked = has_word(words, "--help") || has_word(words, "-h") || has_word(words, "help");
        code = invocation.wants_help ? show_help(&invocation, asked)
                                     : invocation.command->run(&invocation, &error);
    }
    if (code == EXIT_WITH_ERROR || !console_flush(&error)) {
        code = show_error(&error, outcome_wants_json(&invocation) || has_word(words, "--json"));
    }
    invocation_clear(&invocation);
    return code;
}
