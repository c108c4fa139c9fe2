#include "coordinator/cli/help.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "common/text.h"

enum {
    MOST_COLUMNS = 100,
    COMMAND_COLUMNS = 12,
    FLAG_COLUMNS = 24
};

static struct style for_reading(struct style style)
{
    style.columns = style.columns && style.columns < MOST_COLUMNS ? style.columns : MOST_COLUMNS;
    return style;
}

static void add_heading(struct style style, const char *title, struct buffer *out)
{
    buffer_add_char(out, '\n');
    style_add(style, TINT_STRONG, title, out);
    buffer_add_char(out, '\n');
}

static void add_entry(struct style style, int columns, const char *name, const char *text,
                      struct buffer *out)
{
    char *lead = text_format("  %-*s ", columns, name);
    style_paragraph(style, TINT_NONE, lead, text, out);
    free(lead);
}

static void list_commands(bool in_family, struct style style, struct buffer *out)
{
    for (const struct command *const *command = COMMANDS; *command; command++) {
        if ((*command)->summary && (strchr((*command)->name, ' ') != NULL) == in_family) {
            add_entry(style, COMMAND_COLUMNS, (*command)->name, (*command)->summary, out);
        }
    }
}

void help_overview(const char *family, struct style style, struct buffer *out)
{
    style = for_reading(style);
    buffer_format(out, "Usage: culprit %s%sCOMMAND [options]\n", family ? family : "",
                  family ? " " : "");
    if (!family) {
        buffer_add_text(out, "\nCulprit: " HELP_TAGLINE ".\n");
        add_heading(style, "Commands", out);
        list_commands(false, style, out);
    }
    add_heading(style, "Running a lab", out);
    list_commands(true, style, out);
    add_heading(style, "Example", out);
    buffer_format(out, "  %s\n", (family ? LAB_INIT_COMMAND : BISECT_COMMAND).examples[0]);
    buffer_add_text(
        out, "\n`culprit COMMAND --help` says more; `culprit --version` gives the version.\n");
}

char *help_for_flag(const struct flag_group *group, const struct flag *flag)
{
    const char *const *choices = schema_choices(flag_field(group, flag));
    struct buffer text = {0};
    const char *fallback = strstr(flag->help, " (default");
    buffer_add(&text, flag->help, fallback ? (size_t)(fallback - flag->help) : strlen(flag->help));
    for (size_t at = 0; choices && choices[at]; at++) {
        buffer_format(&text, "%s%s", at == 0 ? ": " : choices[at + 1] ? ", " : " or ", choices[at]);
    }
    buffer_add_text(&text, fallback ? fallback : "");
    return buffer_release(&text);
}

void help_command(const struct command *command, struct style style, struct buffer *out)
{
    style = for_reading(style);
    buffer_format(out, "Usage: culprit %s%s%s%s\n", command->name, command->operands ? " " : "",
                  command->operands ? command->operands : "",
                  command->groups[0] ? " [options]" : "");
    if (command->summary) {
        buffer_format(out, "\n%c%s.\n", toupper((unsigned char)command->summary[0]),
                      command->summary + 1);
    }
    for (const char *at = command->details; at && *at;) {
        size_t size = strcspn(at, "\n");
        char *paragraph = text_copy_part(at, size);
        buffer_add_char(out, '\n');
        style_paragraph(style, TINT_NONE, "", paragraph, out);
        free(paragraph);
        at += size + (at[size] == '\n');
    }
    for (size_t at = 0; at < COMMAND_MAX_EXAMPLES && command->examples[at]; at++) {
        if (at == 0) {
            add_heading(style, command->examples[1] ? "Examples" : "Example", out);
        }
        buffer_format(out, "  %s\n", command->examples[at]);
    }
    const char *title = NULL;
    COMMAND_EACH_FLAG (each, command) {
        if (!text_equal(title, each.group->title)) {
            title = each.group->title;
            add_heading(style, title, out);
        }
        char *name =
            text_format("--%s %s", each.flag->name, each.flag->value ? each.flag->value : "");
        char *help = help_for_flag(each.group, each.flag);
        add_entry(style, FLAG_COLUMNS, name, help, out);
        free(help);
        free(name);
    }
}
