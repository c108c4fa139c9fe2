#include "agent/meter.h"

#include <string.h>

#include "common/environment.h"
#include "common/glob.h"
#include "common/memory.h"
#include "common/text.h"

#define COUNT_PREFIX "count."
#define SUMMARY_LINE "\nsummary: "

static void add_file_option(struct doc *arguments, const char *option, const char *folder,
                            const char *prefix)
{
    struct buffer text = {0};
    buffer_add_text(&text, option);
    for (; *folder; folder++) {
        /* valgrind expands what follows a percent sign. */
        buffer_format(&text, *folder == '%' ? "%%%c" : "%c", *folder);
    }
    buffer_format(&text, "/%s%%p", prefix);
    doc_add_text(arguments, text.bytes);
    buffer_clear(&text);
}

static bool use_cachegrind(struct meter *meter, const struct task *task, struct error *error)
{
    struct doc *environment = command_environment(task, task->message);
    struct doc *found = environment_find_programs(environment, "valgrind");
    doc_free(environment);
    if (doc_count(found) == 0) {
        doc_free(found);
        return error_set(error, ERROR_MACHINE,
                         "counting instructions needs hardware counters or valgrind, and this "
                         "machine has neither; install valgrind, or use the format `cpu`");
    }
    meter->counts_folder = text_format("%s/counts", cache_shelf(task->cache, SHELF_SCRATCH));
    meter->cachegrind = doc_new_list();
    doc_add(meter->cachegrind, doc_at(found, 0));
    doc_free(found);
    static const char *const OPTIONS[] = {
        "--tool=cachegrind", "--cache-sim=no", "--branch-sim=no",        "--trace-children=yes",
        "--vgdb=no",         "--quiet",        "--command-line-only=yes"};
    for (size_t i = 0; i < COUNT_OF(OPTIONS); i++) {
        doc_add_text(meter->cachegrind, OPTIONS[i]);
    }
    add_file_option(meter->cachegrind, "--cachegrind-out-file=", meter->counts_folder,
                    COUNT_PREFIX);
    return true;
}

bool meter_init(struct meter *meter, const struct task *task, const char *name, struct error *error)
{
    *meter = (struct meter){name ? meter_kind_of(name) : METER_NONE, NULL, NULL};
    if (name && meter->kind == METER_NONE) {
        return error_set(error, ERROR_MACHINE, "this agent is too old to measure '%s'", name);
    }
    return meter->kind != METER_INSTRUCTIONS || platform_counts_instructions() ||
           use_cachegrind(meter, task, error);
}

void meter_clear(struct meter *meter)
{
    doc_free(meter->cachegrind);
    free(meter->counts_folder);
}

bool meter_arm(const struct meter *meter, struct command *command, struct error *error)
{
    command->prefix = meter->cachegrind;
    command->uncached = meter->kind == METER_BUILD_TIME;
    command->count_instructions = meter->kind == METER_INSTRUCTIONS && !meter->cachegrind;
    command->watch = meter->kind == METER_MEMORY ? WATCH_MEMORY : WATCH_NOTHING;
    return !meter->cachegrind || (platform_remove(meter->counts_folder, error) &&
                                  files_make_folder(meter->counts_folder, error) &&
                                  platform_lend(meter->counts_folder, error));
}

/* Each process leaves a file, which ends in its total. */
static bool add_count(const char *path, const char *name, void *total, struct error *error)
{
    struct file_status status = files_link_status(path);
    if (status.kind != FILE_REGULAR || !text_starts(name, COUNT_PREFIX)) {
        return true;
    }
    char end[128] = "";
    int64_t size = (int64_t)sizeof end - 1;
    struct file file = {0};
    bool ok = file_open(&file, path, FILE_READ, error) &&
              file_read(&file, status.size_bytes > size ? status.size_bytes - size : 0, end,
                        (size_t)size, &(size_t){0}, error);
    file_close(&file);
    const char *summary = strstr(end, SUMMARY_LINE);
    if (ok && !summary) {
        return error_set(error, ERROR_INPUT, "cachegrind's count of a process was cut short");
    }
    *(double *)total += ok ? strtod(summary + strlen(SUMMARY_LINE), NULL) : 0;
    return ok;
}

bool meter_read(const struct meter *meter, const struct ending *ending, struct doc *record,
                struct error *error)
{
    double so_far = doc_number(record, "value", 0);
    double value = 0;
    if (meter->cachegrind) {
        if (!files_each(meter->counts_folder, add_count, &value, error)) {
            return false;
        }
        if (value <= 0) {
            return error_set(error, ERROR_INPUT, "cachegrind left no count");
        }
    } else if (meter->kind == METER_PASS) {
        value = meter_sees_failure(meter, ending);
    } else {
        value = meter->kind == METER_WALL || meter->kind == METER_BUILD_TIME ? ending->seconds * 1e9
                : meter->kind == METER_CPU    ? (double)ending->cpu_ns
                : meter->kind == METER_MEMORY ? (double)ending->peak_bytes
                                              : (double)ending->instructions;
    }
    bool adds_up = meter->kind != METER_MEMORY;
    doc_set_number(record, "value", adds_up ? so_far + value : value > so_far ? value : so_far);
    return true;
}

bool meter_sees_failure(const struct meter *meter, const struct ending *ending)
{
    /* A shell's codes for a command that it cannot start follow the one for a skip. */
    bool ran = ending->code != 0 &&
               (ending->code < COMMAND_SKIP_CODE || ending->code > COMMAND_SKIP_CODE + 2);
    return meter->kind == METER_PASS &&
           (ending->kind == ENDING_EXITED
                ? ran
                : ending->kind == ENDING_CRASHED || ending->kind == ENDING_TIMED_OUT);
}

/* By path, since patterns may overlap. */
static bool note_sizes(const char *path, const char *name, void *sizes, struct error *error)
{
    (void)name;
    struct file_status status = files_link_status(path);
    table_put_index(sizes, path, status.kind == FILE_REGULAR ? (size_t)status.size_bytes : 0);
    return status.kind != FILE_FOLDER || files_each(path, note_sizes, sizes, error);
}

/* A link that is named, such as libfoo.so, stands for its target. */
static bool note_named(const char *path, const char *name, void *sizes, struct error *error)
{
    char *real = files_real_path(path);
    bool ok = !real || note_sizes(real, name, sizes, error);
    free(real);
    return ok;
}

bool meter_read_size(const struct task *task, const char *folder, struct doc *record,
                     struct error *error)
{
    const struct doc *patterns = doc_get(task->message, "artifacts");
    struct table sizes = {0};
    bool ok = doc_count(patterns) > 0
                  ? glob_each_listed(folder, patterns, note_named, &sizes, error)
                  : note_sizes(folder, "", &sizes, error);
    double total = 0;
    TABLE_EACH (entry, &sizes) {
        size_t size_bytes = 0;
        table_get_index(&sizes, entry->key, &size_bytes);
        total += (double)size_bytes;
    }
    table_clear(&sizes, NULL);
    doc_set_number(record, "value", total);
    doc_set_number(record, "seconds", 0);
    return ok;
}
