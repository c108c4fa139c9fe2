#include "coordinator/config/flags/syntax.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/config/recipe/recipe.h"

static struct flag *option_flags[OPTION_SCOPE_COUNT];

static void make_option_flags(void)
{
    static const struct flag OF_TYPE[] = {
        [VALUE_SWITCH] = {0},
        [VALUE_TEXT] = {.value = "TEXT", .as.type = FIELD_TEXT},
        [VALUE_NAMES] = {.value = "NAME", .as.type = FIELD_TEXTS},
        [VALUE_INTEGER] = {.value = "N", .as = {.type = FIELD_COUNT, .least = 1}},
        [VALUE_FRACTION] = {.value = "PERCENT", .as.type = FIELD_PERCENT},
        [VALUE_SECONDS] = {.value = "TIME", .as = {.type = FIELD_DURATION, .least = 0.001}},
    };
    for (enum option_scope scope = 0; scope < OPTION_SCOPE_COUNT; scope++) {
        size_t count = 0;
        size_t capacity = 0;
        for (const struct request_field *option = JOB_OPTIONS; option->name; option++) {
            if (option->flag && option->scope == scope) {
                struct flag flag = OF_TYPE[option->type];
                flag.name = option->flag;
                flag.help = option->help;
                flag.as.key = option->name;
                flag.as.most = (double)option->most;
                *MEMORY_APPEND(option_flags[scope], count, capacity) = flag;
            }
        }
        *MEMORY_APPEND(option_flags[scope], count, capacity) = (struct flag){0};
    }
}

static const struct flag *flags_of(const struct flag_group *group)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_option_flags);
    return group->flags ? group->flags : option_flags[group->scope];
}

bool command_next_flag(const struct command *command, struct command_flag *each)
{
    while ((each->group = command->groups[each->group_index])) {
        each->flag = each->flag ? each->flag + 1 : flags_of(each->group);
        if (each->flag->name) {
            return true;
        }
        each->flag = NULL;
        each->group_index++;
    }
    return false;
}

struct command_flag command_find_flag(const struct command *command, const char *name, size_t size)
{
    COMMAND_EACH_FLAG (each, command) {
        if (strlen(each.flag->name) == size && text_starts(name, each.flag->name)) {
            return each;
        }
    }
    return (struct command_flag){0};
}

const char *invocation_operand(const struct invocation *invocation, size_t index)
{
    return doc_as_text(doc_at(invocation->operands, index));
}

char *flag_key(const struct flag *flag)
{
    char *key = text_copy(flag->as.key ? flag->as.key : flag->name);
    for (char *dash = key; (dash = strchr(dash, '-'));) {
        *dash = '_';
    }
    return key;
}

const struct field *flag_field(const struct flag_group *group, const struct flag *flag)
{
    static const struct field SWITCH = {.type = FIELD_FLAG};
    if (group->target != FLAGS_OVERRIDES) {
        return flag->value ? &flag->as : &SWITCH;
    }
    char *key = flag_key(flag);
    char *inner = strchr(key, '.');
    if (inner) {
        *inner++ = '\0';
    }
    const struct field *field = schema_find(RECIPE_FIELDS, key);
    if (inner) {
        field = schema_find(field->fields, inner);
    }
    free(key);
    return field;
}
