#include "agent/command.h"

#include <math.h>
#include <string.h>

#include "agent/checkouts.h"
#include "agent/editable.h"
#include "common/clock.h"
#include "common/environment.h"
#include "common/glob.h"
#include "common/hash.h"
#include "common/memory.h"
#include "common/quantity.h"
#include "common/system.h"
#include "common/text.h"

#define BENCHMARKS_FILE "benchmarks"

enum {
    DEFAULT_TIMEOUT_SECONDS = 3600,
    SHUTDOWN_GRACE_MS = 250,
    WATCH_GRACE_SECONDS = 60,
};

/* Inherited, these would point a command at the user's own repository, make or outputs. */
static const char *const UNINHERITED[] = {
    "GIT_DIR",   "GIT_WORK_TREE", "GIT_INDEX_FILE",   "GIT_COMMON_DIR",         "GIT_PREFIX",
    "MAKEFLAGS", "MFLAGS",        "CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "MAKELEVEL",
    "OLDPWD",    "CULPRIT_LAB",
};

/* A compiler removes its half-written output, so the disk may have room again afterwards. */
static const char *const SIGNS_OF_A_FULL_DISK[] = {
    "No space left on device",
    "no space left on device",
    "Disk quota exceeded",
    "There is not enough space on the disk",
};

static const char *const SIGNS_OF_A_KILL[] = {
    "Killed signal terminated program",  /* gcc */
    "unable to execute command: Killed", /* clang */
    "terminated with signal 9 [",        /* gcc, of its linker */
    ": signal: killed\n",                /* go */
    "(signal: 9, SIGKILL",               /* cargo */
    "] Killed\n",                        /* make */
};

static const char *const SIGNS_OF_LOST_RIGHTS[] = {"must be owned by uid 0", "no new privileges",
                                                   ", should be 0"};

/* The hashes of commands that a watch has disturbed. */
static struct table unwatchable;

static void add_variables(struct doc *environment, const struct doc *variables)
{
    DOC_EACH_MEMBER (variable, variables) {
        environment_set(environment, variable.key, doc_as_text(variable.value));
    }
}

struct doc *command_environment(const struct task *task, const struct doc *settings)
{
    const struct doc *users = doc_get(task->message, "environment");
    struct doc *environment = doc_new_map();
    add_variables(environment, users ? users : task->environment);
    for (size_t i = 0; i < COUNT_OF(UNINHERITED); i++) {
        environment_set(environment, UNINHERITED[i], NULL);
    }
    platform_set_account_variables(environment);
    /* The work folder may lie inside a repository, which git must not take for the command's. */
    environment_set(environment, "GIT_CEILING_DIRECTORIES", cache_root(task->cache));
    add_variables(environment, doc_get(settings, "env"));
    return environment;
}

static char *native_path(const char *path)
{
    char *native = text_format("%s", path);
    for (char *slash = native; (slash = strchr(slash, '/')); slash++) {
        *slash = SYSTEM_SLASH;
    }
    return native;
}

static void set_path(struct doc *environment, const char *name, const char *path)
{
    char *native = native_path(path);
    environment_set(environment, name, native);
    free(native);
}

static bool name_benchmarks(const struct task *task, const struct doc *batch,
                            struct doc *environment, struct error *error)
{
    struct buffer names = {0};
    DOC_EACH (name, doc_get(batch, "benchmarks")) {
        buffer_format(&names, "%s\n", doc_as_text(name) ? doc_as_text(name) : "");
    }
    const char *scratch = cache_shelf(task->cache, SHELF_SCRATCH);
    char *path = text_format("%s/" BENCHMARKS_FILE, scratch);
    struct buffer present = {0};
    bool ok = (files_read(path, names.size, &present, error) &&
               text_equal(buffer_text(&present), buffer_text(&names))) ||
              task_write_file(scratch, BENCHMARKS_FILE, buffer_text(&names), error);
    buffer_truncate(&names, names.size ? names.size - 1 : 0);
    environment_set(environment, "CULPRIT_BENCHMARKS", buffer_text(&names));
    environment_set(environment, "CULPRIT_FILTER", doc_text_or(batch, "filter", ""));
    struct buffer filters = {0};
    DOC_EACH (filter, doc_get(batch, "filters")) {
        buffer_format(&filters, "%s%s", filter_index ? "\n" : "",
                      doc_as_text(filter) ? doc_as_text(filter) : "");
    }
    environment_set(environment, "CULPRIT_FILTERS",
                    filters.size ? filters.bytes : doc_text_or(batch, "filter", ""));
    buffer_clear(&filters);
    set_path(environment, "CULPRIT_BENCHMARKS_FILE", path);
    buffer_clear(&present);
    buffer_clear(&names);
    free(path);
    return ok;
}

/* In one pass, so that a value is never searched for placeholders itself. */
static struct doc *fill_in(const char *word, const struct doc *environment)
{
    static const char *const PLACEHOLDERS[][2] = {
        {"{dir}", "PWD"}, {"{harness}", "CULPRIT_HARNESS"}, {"{filter}", "CULPRIT_FILTER"}};
    struct buffer filled = {0};
    while (*word) {
        size_t which = 0;
        while (which < COUNT_OF(PLACEHOLDERS) && !text_starts(word, PLACEHOLDERS[which][0])) {
            which++;
        }
        if (which < COUNT_OF(PLACEHOLDERS)) {
            buffer_add_text(&filled, doc_text_or(environment, PLACEHOLDERS[which][1], ""));
            word += strlen(PLACEHOLDERS[which][0]);
        } else {
            buffer_add_char(&filled, *word++);
        }
    }
    struct doc *argument = doc_new_text(buffer_text(&filled));
    buffer_clear(&filled);
    return argument;
}

static void add_texts(struct doc *list, const struct doc *texts)
{
    DOC_EACH (text, texts) {
        if (doc_as_text(text)) {
            doc_add(list, text);
        }
    }
}

static struct doc *expand(const struct command *command, const struct doc *environment)
{
    if (doc_as_text(command->words) && !command->prefix) {
        return doc_share(command->words);
    }
    struct doc *arguments = doc_new_list();
    add_texts(arguments, command->prefix);
    if (doc_as_text(command->words)) {
        struct doc *shell = platform_arguments(command->words, doc_text(environment, "PWD"));
        add_texts(arguments, shell);
        doc_free(shell);
    }
    DOC_EACH (word, command->words) {
        if (text_equal(doc_as_text(word), "{benchmarks}")) {
            add_texts(arguments, doc_get(command->batch, "benchmarks"));
        } else if (text_equal(doc_as_text(word), "{filter}") &&
                   doc_count(doc_get(command->batch, "filters")) > 0) {
            add_texts(arguments, doc_get(command->batch, "filters"));
        } else if (doc_as_text(word)) {
            doc_add_take(arguments, fill_in(doc_as_text(word), environment));
        }
    }
    if (doc_count(arguments) == 0) {
        doc_add_text(arguments, "");
    }
    return arguments;
}

static void take_output(void *context, enum stream stream, const char *bytes, size_t size)
{
    struct command *command = context;
    tail_add(&command->log, bytes, size);
    lease_add_log(bytes, size);
    if (stream == STREAM_OUT) {
        size_t room = command->out_limit_bytes - command->out.size;
        buffer_add(&command->out, bytes, size < room ? size : room);
        command->out_was_cut |= size > room;
    }
}

static void take_access(void *context, enum access access, const char *path)
{
    const struct command *command = context;
    accesses_add(command->accesses, access, path);
}

static bool printed_too_much(const struct command *command)
{
    return command->needs_whole_out && command->out_was_cut;
}

static bool must_stop(void *command)
{
    return printed_too_much(command) || lease_interrupted();
}

static const char *find_sign(const struct command *command, const char *const *signs, size_t count)
{
    struct doc *log = tail_text(&command->log);
    const char *found = NULL;
    for (size_t i = 0; !found && i < count; i++) {
        found = strstr(doc_as_text(log), signs[i]) ? signs[i] : NULL;
    }
    doc_free(log);
    return found;
}

/* A shutdown signals a command and its agent in any order, and a command may end on it with any
 * code. That must not pass for a result. */
static bool ended_by_itself(const struct task *task, const struct command *command,
                            struct error *error)
{
    if (command->ending.kind == ENDING_KILLED ||
        (task->preemptible && !command_succeeded(command))) {
        clock_sleep_ms(SHUTDOWN_GRACE_MS);
    }
    return !lease_interrupted() || error_set(error, ERROR_STALE, "interrupted");
}

/* A launch that is killed is left to fail, since it is tried again elsewhere anyway, and a commit
 * that always runs out of memory should not count against machines. */
static bool clear_the_machine(struct task *task, const struct command *command, struct error *error)
{
    if (cache_disk_is_full(task->cache) ||
        find_sign(command, SIGNS_OF_A_FULL_DISK, COUNT_OF(SIGNS_OF_A_FULL_DISK))) {
        return error_set(error, ERROR_MACHINE, "a disk is full (%s has %s free)",
                         cache_root(task->cache),
                         quantity_size(files_free_bytes(cache_root(task->cache))).text);
    }
    if (!command->measured && (command->ending.kind == ENDING_KILLED ||
                               find_sign(command, SIGNS_OF_A_KILL, COUNT_OF(SIGNS_OF_A_KILL)))) {
        task->killed = true;
        return error_set(error, ERROR_MACHINE,
                         "the command was killed from outside; the machine may be out of memory");
    }
    return true;
}

/* A signal can interrupt a call that a watch holds, and not every program then repeats it. */
static bool is_disturbed(const struct command *command)
{
    return command->ending.needs_rights ||
           (command->ending.watched && !command_succeeded(command) &&
            find_sign(command, (const char *[]){"nterrupted system call"}, 1));
}

char *command_start_folder(const struct doc *settings, const char *folder)
{
    char *inner = glob_normalize(doc_text_or(settings, "workdir", ""));
    char *start = inner && *inner ? text_format("%s/%s", folder, inner) : text_copy(folder);
    free(inner);
    return start;
}

static void shun_compiler_caches(struct doc *environment, const char *folder)
{
    char *go_cache = text_format("%s/.go-cache", folder);
    set_path(environment, "GOCACHE", go_cache);
    free(go_cache);
    environment_set(environment, "CCACHE_DISABLE", "1");
    environment_set(environment, "SCCACHE_RECACHE", "1");
}

bool command_run(struct task *task, struct command *command, struct error *error)
{
    char *start = command_start_folder(command->settings, command->folder);
    if (!text_equal(start, command->folder) && files_status(start).kind != FILE_FOLDER) {
        free(start);
        return error_set(error, ERROR_INPUT,
                         "the commit has no folder %.200s, which `workdir` names",
                         doc_text(command->settings, "workdir"));
    }
    struct doc *environment = command_environment(task, command->settings);
    environment_set(environment, "CULPRIT_COMMIT", command->commit);
    environment_set(environment, "CULPRIT_AGENT", doc_text_or(task->message, "agent", ""));
    environment_set(environment, "CULPRIT_POOL", doc_text_or(task->message, "pool", ""));
    set_path(environment, "CULPRIT_HARNESS", task->harness ? task->harness : "");
    set_path(environment, "PWD", start);
    if (command->uncached) {
        shun_compiler_caches(environment, command->folder);
    }
    bool ok =
        name_benchmarks(task, command->batch, environment, error) &&
        (!command->in_run_folder || editable_redirect(task, command->folder, environment, error));
    struct doc *words = expand(command, environment);
    struct hash name = hash_doc(command->words);
    enum watch watch = table_get(&unwatchable, name.hex) ? WATCH_NOTHING : command->watch;
    double limit = doc_number(command->settings, "timeout_seconds", DEFAULT_TIMEOUT_SECONDS);
    /* A launch must not pass its limit only for being watched. */
    double grace = watch == WATCH_FILES ? fmin(limit, WATCH_GRACE_SECONDS) : 0;
    struct process process = {
        .command = words,
        .folder = start,
        .environment = environment,
        .timeout_seconds = limit + grace,
        .one_stream = !command->measured,
        .measured = command->measured,
        .count_instructions = command->count_instructions,
        .watch = watch,
        .lingers = command->lingers,
        .on_access = command->accesses ? take_access : NULL,
        .on_output = take_output,
        .interrupted = must_stop,
        .context = command,
    };
    command->log.limit_bytes = COMMAND_LOG_BYTES;
    ok = ok && platform_run(&process, &command->ending, error);
    command->disturbed = ok && is_disturbed(command);
    if (command->disturbed) {
        table_put(&unwatchable, name.hex, &unwatchable);
    } else {
        ok = ok && ended_by_itself(task, command, error) &&
             (command_succeeded(command) || clear_the_machine(task, command, error));
    }
    if (command->accesses) {
        command->accesses->unseen |= !command->ending.watched;
    }
    if (printed_too_much(command) && !lease_interrupted()) {
        ok = error_set(error, ERROR_INPUT,
                       "the launch printed more than the limit of %s; have it write its results "
                       "to a file, and name that in `results`",
                       quantity_size((int64_t)command->out_limit_bytes).text);
    }
    doc_free(words);
    doc_free(environment);
    free(start);
    return ok;
}

bool command_prepare(struct task *task, const struct command *launch, struct error *error)
{
    struct command command = {
        .settings = task->message,
        .words = doc_get(task->message, "prepare"),
        .folder = launch->folder,
        .commit = launch->commit,
        .batch = launch->batch,
        .in_run_folder = true,
    };
    bool ok = !command.words || command_run(task, &command, error);
    if (ok && command.words && !command_succeeded(&command)) {
        char *reason = command_explain(&command, "`prepare`");
        char *log = command_log_end(&command, COMMAND_QUOTED_BYTES);
        ok = error_set(error, ERROR_INPUT, "%s%s%s", reason, *log ? ": " : "", log);
        free(log);
        free(reason);
    }
    command_clear(&command);
    return ok;
}

void command_clear(struct command *command)
{
    buffer_clear(&command->out);
    tail_clear(&command->log);
}

bool command_succeeded(const struct command *command)
{
    return command->ending.kind == ENDING_EXITED && command->ending.code == 0;
}

static const char *advise(const struct command *command)
{
    if (find_sign(command, SIGNS_OF_LOST_RIGHTS, COUNT_OF(SIGNS_OF_LOST_RIGHTS))) {
        return "; to keep keys from them, an agent's commands cannot use sudo, unless it is "
               "started with --unconfined and without --run-as";
    }
    if (!command->measured) {
        return "";
    }
    if (find_sign(command, (const char *[]){"error while loading shared libraries"}, 1)) {
        return "; a library is missing, and the checkout is out of reach during launches: add the "
               "library to the artifacts, and find it by an rpath from $ORIGIN (for CMake, "
               "-DCMAKE_BUILD_RPATH_USE_ORIGIN=ON)";
    }
    if (find_sign(command, (const char *[]){"ModuleNotFoundError", "ImportError"}, 2)) {
        return "; a launch imports the project from the commit's own files, so whatever an "
               "installation generates or compiles needs a build that makes it in the checkout";
    }
    if (find_sign(command, (const char *[]){CHECKOUTS_FOLDER}, 1)) {
        return "; its log names the checkout, which is out of reach during launches: use paths "
               "relative to the launch's own folder";
    }
    if (command->ending.kind == ENDING_NOT_STARTED || command->ending.code == 127) {
        return "; launches see only the artifacts and the `with` files";
    }
    return command->ending.kind == ENDING_KILLED ? "; it may have run out of memory" : "";
}

char *command_explain(const struct command *command, const char *subject)
{
    if (command->ending.kind == ENDING_TIMED_OUT) {
        double limit = doc_number(command->settings, "timeout_seconds", DEFAULT_TIMEOUT_SECONDS);
        return text_format("%s passed its time limit of %s", subject,
                           quantity_duration(limit).text);
    }
    return text_format("%s %s%s", subject, command->ending.description, advise(command));
}

char *command_log_end(const struct command *command, size_t most_bytes)
{
    struct doc *log = tail_text(&command->log);
    size_t size = strlen(doc_as_text(log));
    char *end = text_copy(doc_as_text(log) + (size > most_bytes ? size - most_bytes : 0));
    doc_free(log);
    return end;
}

void command_end_task(struct task *task, const struct command *command, const char *outcome,
                      const char *subject)
{
    char *reason = command_succeeded(command) ? NULL : command_explain(command, subject);
    struct doc *log = tail_text(&command->log);
    buffer_add_text(&task->data, doc_as_text(log));
    task_end(task, outcome, reason);
    doc_free(log);
    free(reason);
}

bool command_passes_test(const char *flag, const char *path)
{
    struct doc *words = doc_new_list();
    doc_add_text(words, "test");
    doc_add_text(words, flag);
    doc_add_text(words, path ? path : "");
    struct command command = {0};
    struct process process = {.command = words, .folder = "/", .timeout_seconds = 60};
    bool passed =
        platform_run(&process, &command.ending, &(struct error){0}) && command_succeeded(&command);
    doc_free(words);
    return passed;
}
