/* `culprit write-manual`: man pages, made from the tables of commands. */
#include <stdlib.h>
#include <string.h>

#include "common/files.h"
#include "common/memory.h"
#include "common/text.h"
#include "common/version.h"
#include "coordinator/cli/help.h"

struct entry {
    const char *term;
    const char *meaning;
};

static const struct entry EXIT_CODES[] = {
    {"0", "A culprit was found, or the command did its job."},
    {"1",
     "bisect: not reproduced. compare --fail-on-regression: something got worse or went missing."},
    {"2", "Bad usage or bad input."},
    {"3", "Inconclusive: narrowed to a range, no lasting step, out of budget, or cancelled."},
    {"4", "An end does not build or run, or the lab cannot be reached or refuses the key."},
    {"130", "Interrupted."},
};

static const struct entry VARIABLES[] = {
    {"CULPRIT_LAB", "A key file, as for --lab."},
    {"CULPRIT_STATE", "A folder, as for --state. The default is culprit under XDG_STATE_HOME."},
    {"NO_COLOR", "Turns colour off."},
};

/* Escapes what roff would take for a request, or would set as a typographic dash or quote. */
static void add_text(const char *text, struct buffer *out)
{
    buffer_add_text(out, text[0] == '.' ? "\\&" : "");
    for (; *text; text++) {
        const char *escaped = *text == '\\'   ? "\\e"
                              : *text == '-'  ? "\\-"
                              : *text == '\'' ? "\\(aq"
                              : *text == '`'  ? "\\(ga"
                              : *text == '\n' ? "\n.PP\n"
                                              : NULL;
        if (escaped) {
            buffer_add_text(out, escaped);
        } else {
            buffer_add_char(out, *text);
        }
    }
}

static void add_line(const char *text, struct buffer *out)
{
    add_text(text, out);
    buffer_add_char(out, '\n');
}

static void add_entry(const char *term, const char *value, const char *meaning, struct buffer *out)
{
    buffer_add_text(out, ".TP\n\\fB");
    add_text(term, out);
    buffer_format(out, value ? "\\fR \\fI%s\\fR\n" : "\\fR\n", value);
    add_line(meaning, out);
}

static void add_entries(const char *title, const struct entry *entries, size_t count,
                        struct buffer *out)
{
    buffer_format(out, ".SH %s\n", title);
    for (size_t at = 0; at < count; at++) {
        add_entry(entries[at].term, NULL, entries[at].meaning, out);
    }
}

static void add_examples(const struct command *command, struct buffer *out)
{
    buffer_add_text(out, ".SH EXAMPLES\n.nf\n");
    for (size_t at = 0; at < COMMAND_MAX_EXAMPLES && command->examples[at]; at++) {
        add_line(command->examples[at], out);
    }
    buffer_add_text(out, ".fi\n");
}

/* `culprit` for NULL, else such as `culprit-lab-init`. The caller frees it. */
static char *manual_name(const struct command *command)
{
    char *name = command ? text_format("culprit-%s", command->name) : text_copy("culprit");
    for (char *space = name; (space = strchr(space, ' '));) {
        *space = '-';
    }
    return name;
}

static void add_overview(struct buffer *out)
{
    buffer_add_text(
        out, ".SH SYNOPSIS\n\\fBculprit\\fR \\fICOMMAND\\fR [\\fIoptions\\fR]\n.SH DESCRIPTION\n");
    add_line(
        "Culprit builds commits, launches a benchmark on them in pairs, and names the commits that "
        "changed it, with the size of each change and its interval.\n"
        "Without --lab it works on this machine. With --lab KEYFILE the same command goes to a "
        "lab of many machines. Results go to stdout and progress to stderr.",
        out);
    buffer_add_text(out, ".SH COMMANDS\n");
    for (const struct command *const *command = COMMANDS; *command; command++) {
        if ((*command)->summary) {
            char *name = manual_name(*command);
            char *meaning = text_format("%s; see %s(1)", (*command)->summary, name);
            add_entry((*command)->name, (*command)->operands, meaning, out);
            free(meaning);
            free(name);
        }
    }
    add_examples(&BISECT_COMMAND, out);
    add_entries("EXIT STATUS", EXIT_CODES, COUNT_OF(EXIT_CODES), out);
    add_entries("ENVIRONMENT", VARIABLES, COUNT_OF(VARIABLES), out);
    buffer_add_text(out, ".SH SEE ALSO\n.BR culprit\\-agent (1),\n.BR git\\-bisect (1)\n");
}

static void manual_page(const struct command *command, struct buffer *out)
{
    char *name = manual_name(command);
    buffer_format(out, ".TH %s 1 \"\" \"Culprit " CULPRIT_VERSION "\"\n.nh\n.ad l\n.SH NAME\n",
                  name);
    add_text(name, out);
    buffer_add_text(out, " \\- ");
    add_line(command ? command->summary : HELP_TAGLINE, out);
    free(name);
    if (!command) {
        add_overview(out);
        return;
    }
    buffer_format(out, ".SH SYNOPSIS\n\\fBculprit %s\\fI %s\\fR%s\n", command->name,
                  command->operands ? command->operands : "",
                  command->groups[0] ? " [\\fIoptions\\fR]" : "");
    if (command->details) {
        buffer_add_text(out, ".SH DESCRIPTION\n");
        add_line(command->details, out);
    }
    const char *title = "Options";
    buffer_add_text(out, command->groups[0] ? ".SH OPTIONS\n" : "");
    COMMAND_EACH_FLAG (each, command) {
        if (!text_equal(title, each.group->title)) {
            title = each.group->title;
            buffer_format(out, ".SS %s\n", title);
        }
        char *flag = text_format("--%s", each.flag->name);
        char *help = help_for_flag(each.group, each.flag);
        add_entry(flag, each.flag->value, help, out);
        free(help);
        free(flag);
    }
    add_examples(command, out);
    buffer_add_text(out, ".SH SEE ALSO\n.BR culprit (1)\n");
}

static bool write_page(const char *folder, const struct command *command, struct error *error)
{
    char *name = manual_name(command);
    char *path = text_format("%s/%s.1", folder, name);
    struct buffer page = {0};
    manual_page(command, &page);
    bool ok = files_write(path, page.bytes, page.size, 0644, error);
    buffer_clear(&page);
    free(path);
    free(name);
    return ok;
}

static int run_manual(const struct invocation *invocation, struct error *error)
{
    const char *folder = invocation_operand(invocation, 0);
    bool ok = files_make_folder(folder, error) && write_page(folder, NULL, error);
    for (const struct command *const *command = COMMANDS; ok && *command; command++) {
        ok = !(*command)->summary || write_page(folder, *command, error);
    }
    return ok ? EXIT_DONE : EXIT_WITH_ERROR;
}

const struct command MANUAL_COMMAND = {
    .name = "write-manual",
    .operands = "DIR",
    .least_operands = 1,
    .most_operands = 1,
    .examples = {"culprit write-manual build/man"},
    .run = run_manual,
};
