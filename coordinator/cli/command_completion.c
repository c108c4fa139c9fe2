/* `culprit completion`: scripts for bash and zsh, made from the tables of commands. */
#include <stdlib.h>
#include <string.h>

#include "common/text.h"
#include "coordinator/cli/console.h"
#include "coordinator/cli/help.h"

static bool takes_revisions(const struct command *command)
{
    return command == &BISECT_COMMAND || command == &COMPARE_COMMAND;
}

static bool takes_path(const char *placeholder)
{
    return placeholder && (strstr(placeholder, "FILE") || strstr(placeholder, "DIR") ||
                           strstr(placeholder, "PATH") || strstr(placeholder, "COMMAND"));
}

/* The word to offer for a command at the top (`family` is false) or after "lab"; or NULL. */
static const char *word_at(const struct command *command, bool family)
{
    const char *space = strchr(command->name, ' ');
    if (!command->summary || (space != NULL) != family) {
        return NULL;
    }
    return space ? space + 1 : command->name;
}

static void add_choices(const char *const *choices, struct buffer *out)
{
    for (size_t at = 0; choices[at]; at++) {
        buffer_format(out, "%s%s", at ? " " : "", choices[at]);
    }
}

static void add_bash_words(bool family, struct buffer *out)
{
    buffer_format(out, "    %s) words='%s", family ? "lab" : "''", family ? "" : "lab help ");
    for (const struct command *const *command = COMMANDS; *command; command++) {
        if (word_at(*command, family)) {
            buffer_format(out, "%s ", word_at(*command, family));
        }
    }
    buffer_add_text(out, "' ;;\n");
}

static void add_bash_command(const struct command *command, struct buffer *out)
{
    struct buffer flags = {0};
    buffer_format(out, "    '%s')\n        case $previous in\n", command->name);
    COMMAND_EACH_FLAG (each, command) {
        const char *const *choices = schema_choices(flag_field(each.group, each.flag));
        buffer_format(&flags, "--%s ", each.flag->name);
        if (choices) {
            buffer_format(out, "        --%s) words='", each.flag->name);
            add_choices(choices, out);
            buffer_add_text(out, "' ;;\n");
        } else if (each.flag->value) {
            buffer_format(out, "        --%s) ;;\n", each.flag->name);
        }
    }
    buffer_format(out, "        *) if [[ $current == -* ]]; then words='%s--help'; %sfi ;;\n",
                  buffer_text(&flags),
                  takes_revisions(command) ? "else words=$(_culprit_revisions); " : "");
    buffer_add_text(out, "        esac\n        ;;\n");
    buffer_clear(&flags);
}

static void completion_bash(struct buffer *out)
{
    /* Not compgen -W, which would expand a branch named $(...). */
    buffer_add_text(
        out, "# shellcheck shell=bash\n"
             "_culprit_revisions() {\n"
             "    echo HEAD\n"
             "    git for-each-ref --format='%(refname:short)' 2>/dev/null\n"
             "}\n\n"
             "_culprit() {\n"
             "    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}\n"
             "    local command='' words='' word\n"
             "    ((COMP_CWORD > 1)) && command=${COMP_WORDS[1]}\n"
             "    [[ $command == lab ]] && ((COMP_CWORD > 2)) && command+=\" ${COMP_WORDS[2]}\"\n"
             "    case $command in\n");
    add_bash_words(false, out);
    add_bash_words(true, out);
    for (const struct command *const *command = COMMANDS; *command; command++) {
        if ((*command)->summary) {
            add_bash_command(*command, out);
        }
    }
    buffer_add_text(
        out, "    esac\n"
             "    COMPREPLY=()\n"
             "    for word in $words; do\n"
             "        [[ $word == \"$current\"* ]] && COMPREPLY+=(\"$(printf %q \"$word\")\")\n"
             "    done\n"
             "    return 0\n"
             "}\n\n"
             "complete -o default -F _culprit culprit\n");
}

/* For use between single quotes, in a specification of _arguments or _describe. */
static void add_zsh_text(const char *text, struct buffer *out)
{
    for (; *text; text++) {
        buffer_add_text(out, *text == '\'' ? "'\\'" : strchr("[]:\\$`", *text) ? "\\" : "");
        buffer_add_char(out, *text);
    }
}

static void add_zsh_words(bool family, struct buffer *out)
{
    buffer_format(out, "%s)\n    local -a choices=(\n%s", family ? "lab" : "''",
                  family ? "" : "        'lab:run a lab'\n");
    for (const struct command *const *command = COMMANDS; *command; command++) {
        if (word_at(*command, family)) {
            buffer_format(out, "        '%s:", word_at(*command, family));
            add_zsh_text((*command)->summary, out);
            buffer_add_text(out, "'\n");
        }
    }
    buffer_add_text(out, "    )\n    _describe command choices\n    ;;\n");
}

static void add_zsh_flag(const struct field *field, const struct flag *flag, struct buffer *out)
{
    bool repeats =
        field->type == FIELD_TEXTS || field->type == FIELD_TEXT_MAP || field->type == FIELD_RECORDS;
    buffer_format(out, "        '%s--%s%s[", repeats ? "*" : "", flag->name,
                  flag->value ? "=" : "");
    add_zsh_text(flag->help, out);
    buffer_add_char(out, ']');
    if (schema_choices(field)) {
        buffer_format(out, ":%s:(", flag->value);
        add_choices(schema_choices(field), out);
        buffer_add_char(out, ')');
    } else if (flag->value) {
        buffer_format(out, ":%s:%s", flag->value, takes_path(flag->value) ? "_files" : " ");
    }
    buffer_add_text(out, "' \\\n");
}

static void completion_zsh(struct buffer *out)
{
    buffer_add_text(out, "#compdef culprit\n\n"
                         "local name=''\n"
                         "while ((CURRENT > 2)) && [[ $name == '' || $name == lab ]]; do\n"
                         "    name+=${name:+ }$words[2]\n"
                         "    shift words\n"
                         "    ((CURRENT--))\n"
                         "done\n\n"
                         "case $name in\n");
    add_zsh_words(false, out);
    add_zsh_words(true, out);
    for (const struct command *const *each = COMMANDS; *each; each++) {
        const struct command *command = *each;
        buffer_format(out, "'%s')\n    _arguments \\\n", command->name);
        COMMAND_EACH_FLAG (one, command) {
            add_zsh_flag(flag_field(one.group, one.flag), one.flag, out);
        }
        const char *action = takes_revisions(command)
                                 ? "{compadd HEAD ${(f)\"$(git for-each-ref "
                                   "--format=%\\(refname:short\\) 2>/dev/null)\"}}"
                             : takes_path(command->operands) ? "_files"
                                                             : " ";
        buffer_format(out, "        '--help[show help]' '*:operand:%s'\n    ;;\n", action);
    }
    buffer_add_text(out, "esac\n");
}

static int run_completion(const struct invocation *invocation, struct error *error)
{
    const char *shell = invocation_operand(invocation, 0);
    struct buffer out = {0};
    if (text_equal(shell, "bash")) {
        completion_bash(&out);
    } else if (text_equal(shell, "zsh")) {
        completion_zsh(&out);
    } else {
        error_fill(error, ERROR_INPUT, "no completion for '%.60s'; choose bash or zsh", shell);
        return EXIT_WITH_ERROR;
    }
    console_print(&out);
    buffer_clear(&out);
    return EXIT_DONE;
}

const struct command COMPLETION_COMMAND = {
    .name = "completion",
    .operands = "bash|zsh",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "print a completion script for your shell",
    .examples = {"source <(culprit completion bash)", "culprit completion zsh > ~/.zfunc/_culprit"},
    .run = run_completion,
};
