#include "agent/profile.h"

#include <math.h>
#include <string.h>

#include "agent/command.h"
#include "agent/outputs.h"
#include "common/environment.h"
#include "common/memory.h"
#include "common/system.h"
#include "common/text.h"

/* Each process of a launch writes a file of its own here, under the scratch shelf. */
#define PROFILES_FOLDER "profiles"
#define HOOKS_FOLDER "profile-hooks"

enum {
    MAX_ROUNDS = 16,
    MOST_PERF_HERTZ = 5000,
    LEAST_PERF_HERTZ = 10,
    /* A launch under valgrind takes up to so many times as long. */
    VALGRIND_SLOWDOWN = 40,
};

/* cProfile has no stacks, and pytest-benchmark switches it off while it measures. A timer that
 * counts CPU time has neither fault, and needs nothing installed. */
static const char PYTHON_HOOK[] =
    "import atexit, os, signal, sys, time\n"
    "def _start():\n"
    "    stacks, state = {}, [time.process_time(), 0]\n"
    "    def sample(_, frame):\n"
    "        others = [f for f in sys._current_frames().values() if f.f_code is not "
    "sample.__code__]\n"
    "        busy = [f for f in [frame, *others] if f and f.f_code.co_name not in\n"
    "                ('wait', 'select', '_wait_for_tstate_lock', 'join', '_worker')] or [frame]\n"
    "        spent = (time.process_time() - state[0]) / len(busy)\n"
    "        for frame in busy:\n"
    "            stack = []\n"
    "            while frame:\n"
    "                stack.append(frame.f_code)\n"
    "                frame = frame.f_back\n"
    "            key = tuple((c.co_name, c.co_filename, c.co_firstlineno) for c in stack[::-1])\n"
    "            stacks[key] = stacks.get(key, 0) + spent\n"
    "        state[:] = time.process_time(), state[1] + 1\n"
    "    def write():\n"
    "        signal.setitimer(signal.ITIMER_PROF, 0)\n"
    "        path = '%s.%d' % (target, os.getpid())\n"
    "        with open(path, 'w', encoding='utf-8', errors='replace') as out:\n"
    "            out.write('# ns in samples: %d\\n' % state[1])\n"
    "            for stack, spent in stacks.items():\n"
    "                names = (('%s (%s:%d)' % place).replace(';', ',') for place in stack)\n"
    "                out.write('%s %d\\n' % (';'.join(names), spent * 1e9))\n"
    "    target = os.environ['CULPRIT_PROFILE']\n"
    "    atexit.register(write)\n"
    "    os.register_at_fork(after_in_child=stacks.clear)\n"
    "    signal.signal(signal.SIGPROF, sample)\n"
    "    signal.siginterrupt(signal.SIGPROF, False)\n"
    "    signal.setitimer(signal.ITIMER_PROF, 0.001, 0.001)\n"
    "    execv, execve = os.execv, os.execve\n"
    "    os.execv = lambda *a: (signal.setitimer(signal.ITIMER_PROF, 0), execv(*a))\n"
    "    os.execve = lambda *a: (signal.setitimer(signal.ITIMER_PROF, 0), execve(*a))\n"
    "_start()\n"
    "sys.path[:] = [p for p in sys.path if p != os.path.dirname(__file__)]\n"
    "_own = sys.modules.pop('sitecustomize')\n"
    "try:\n"
    "    import sitecustomize\n"
    "except ImportError:\n"
    "    sys.modules['sitecustomize'] = _own\n";

/* NODE_OPTIONS does not take --cpu-prof before Node 22. */
static const char NODE_HOOK[] =
    "const session = new (require('inspector').Session)();\n"
    "const target = `${process.env.CULPRIT_PROFILE}.${process.pid}.` +\n"
    "  require('worker_threads').threadId;\n"
    "session.connect();\n"
    "session.post('Profiler.enable');\n"
    "session.post('Profiler.setSamplingInterval', { interval: 500 });\n"
    "session.post('Profiler.start');\n"
    "process.on('exit', () => session.post('Profiler.stop', (error, result) => {\n"
    "  if (!error) require('fs').writeFileSync(target, JSON.stringify(result.profile));\n"
    "}));\n";

/* One run of the benchmark's command, while a profiler is setting it up. */
struct setup {
    const struct task *task;
    const char *program; /* The profiler's. */
    const char *target;  /* The file to write, or the start of the names of several. */
    const char *hooks;
    const struct doc *inherited;
    struct doc *env, *prefix, *words;
};

struct profiler {
    const char *name;
    const char *program; /* That must be on PATH; or NULL. */
    double hertz;        /* Samples in a second of CPU time; 0 if one launch says all. */
    double slowdown;
    bool (*set_up)(struct setup *setup, struct error *error);
};

static void add_words(struct doc *list, const char *const *words)
{
    for (; *words; words++) {
        doc_add_text(list, *words);
    }
}

static void prepend_variable(struct setup *setup, const char *name, const char *value,
                             const char *separator)
{
    const char *present = doc_text_or(setup->inherited, name, "");
    doc_set_format(setup->env, name, "%s%s%s", value, *present ? separator : "", present);
}

static double wanted_samples(const struct task *task)
{
    return fmax(1, doc_number(doc_get(task->message, "profile"), "samples", 0));
}

static double launch_seconds(const struct task *task)
{
    return fmax(1e-3, doc_number(doc_get(task->message, "profile"), "launch_seconds", 0));
}

/* The software clock and user space alone need neither privilege nor hardware counters. Optimized
 * code seldom keeps frame pointers, so the stack itself is recorded, for perf to unwind. */
static bool set_up_perf(struct setup *setup, struct error *error)
{
    (void)error;
    double hertz = 2 * wanted_samples(setup->task) / launch_seconds(setup->task);
    char *frequency = text_format("%.0f", fmin(fmax(hertz, LEAST_PERF_HERTZ), MOST_PERF_HERTZ));
    add_words(setup->prefix,
              (const char *[]){setup->program, "record", "--quiet", "--no-buildid",
                               "--no-bpf-event", "-e", "cpu-clock:u", "-F", frequency,
                               "--call-graph", "dwarf,8192", "-o", setup->target, "--", NULL});
    free(frequency);
    return true;
}

static bool set_up_callgrind(struct setup *setup, struct error *error)
{
    (void)error;
    add_words(setup->prefix,
              (const char *[]){setup->program, "--tool=callgrind", "--trace-children=yes",
                               "--vgdb=no", "--quiet", "--command-line-only=yes",
                               "--callgrind-out-file=%q{CULPRIT_PROFILE}.%p", NULL});
    return true;
}

static bool set_up_python(struct setup *setup, struct error *error)
{
    prepend_variable(setup, "PYTHONPATH", setup->hooks,
                     text_equal(SYSTEM_NAME, "windows") ? ";" : ":");
    return task_write_file(setup->hooks, "sitecustomize.py", PYTHON_HOOK, error);
}

static bool set_up_py_spy(struct setup *setup, struct error *error)
{
    (void)error;
    add_words(setup->prefix,
              (const char *[]){setup->program, "record", "--format", "speedscope", "--function",
                               "--subprocesses", "--rate", "500", "-o", setup->target, "--", NULL});
    return true;
}

static bool set_up_node(struct setup *setup, struct error *error)
{
    char *option = text_format("--require \"%s/node.cjs\"", setup->hooks);
    prepend_variable(setup, "NODE_OPTIONS", option, " ");
    free(option);
    return task_write_file(setup->hooks, "node.cjs", NODE_HOOK, error);
}

/* `go test` and the program that `go test -c` makes both take this flag, and anywhere. */
static bool set_up_pprof(struct setup *setup, struct error *error)
{
    (void)error;
    struct doc *words = setup->words;
    const char *line = doc_as_text(words);
    if (line) {
        int size = (int)strlen(line);
        while (size > 0 && strchr(" \t\r\n", line[size - 1])) {
            size--;
        }
        char *longer = text_format("%.*s -test.cpuprofile=\"%s\"", size, line,
                                   text_equal(SYSTEM_NAME, "windows") ? "%CULPRIT_PROFILE%"
                                                                      : "$CULPRIT_PROFILE");
        setup->words = doc_new_text(longer);
        free(longer);
    } else {
        char *flag = text_format("-test.cpuprofile=%s", setup->target);
        setup->words = doc_copy(words);
        doc_add_text(setup->words, flag);
        free(flag);
    }
    doc_free(words);
    return true;
}

static bool set_up_own(struct setup *setup, struct error *error)
{
    (void)error;
    doc_free(setup->words);
    setup->words = doc_share(doc_get(doc_get(setup->task->message, "profile"), "command"));
    return true;
}

static const struct profiler OWN = {"command", NULL, 0, 2, set_up_own};
static const struct profiler PERF = {"perf", "perf", MOST_PERF_HERTZ, 1, set_up_perf};
static const struct profiler CALLGRIND = {"callgrind", "valgrind", 0, VALGRIND_SLOWDOWN,
                                          set_up_callgrind};
/* The kernel charges CPU time by its ticks, of which there are often 250 in a second. */
static const struct profiler PYTHON = {"python", NULL, 250, 1, set_up_python};
static const struct profiler PY_SPY = {"py-spy", "py-spy", 500, 1, set_up_py_spy};
static const struct profiler NODE = {"node", NULL, 1500, 1, set_up_node};
static const struct profiler PPROF = {"pprof", NULL, 100, 1, set_up_pprof};

static const struct {
    const char *runtime;
    const struct profiler *profilers[3];
} CHOICES[] = {
    {"native", {&PERF, &CALLGRIND}},
    {"python", {&PYTHON, &PY_SPY}},
    {"node", {&NODE}},
    {"go", {&PPROF, &PERF}},
};

static bool is_elf(const char *folder, const char *name)
{
    char magic[4] = "";
    char *path = files_path_from(folder, name);
    struct file file = {0};
    struct error ignored;
    bool read = file_open(&file, path, FILE_READ, &ignored) &&
                file_read(&file, 0, magic, sizeof magic, &(size_t){0}, &ignored);
    file_close(&file);
    free(path);
    return read && memcmp(magic, "\177ELF", sizeof magic) == 0;
}

const char *profile_runtime(const char *folder, const struct doc *files, const char *differing)
{
    static const char *const BY_ENDING[][2] = {
        {".py", "python"}, {".pyc", "python"}, {".js", "node"},    {".mjs", "node"},
        {".cjs", "node"},  {".ts", "node"},    {".go", "go"},      {"go.mod", "go"},
        {".jar", "java"},  {".class", "java"}, {".dll", "dotnet"},
    };
    if (differing && is_elf(folder, differing)) {
        return "native";
    }
    size_t first = COUNT_OF(BY_ENDING);
    bool native = false;
    DOC_EACH_MEMBER (file, doc_get(files, "own")) {
        for (size_t i = 0; i < COUNT_OF(BY_ENDING); i++) {
            if (text_ends(file.key, BY_ENDING[i][0]) && text_equal(file.key, differing)) {
                return BY_ENDING[i][1];
            }
            first = i < first && text_ends(file.key, BY_ENDING[i][0]) ? i : first;
        }
        native = native || (first == COUNT_OF(BY_ENDING) && is_elf(folder, file.key));
    }
    return first < COUNT_OF(BY_ENDING) ? BY_ENDING[first][1] : native ? "native" : "none";
}

/* The caller frees it. NULL if it is not installed. */
static char *find_program(const struct task *task, const char *name)
{
    struct doc *environment = command_environment(task, task->message);
    struct doc *found = environment_find_programs(environment, name);
    char *path = text_copy(doc_as_text(doc_at(found, 0)));
    doc_free(found);
    doc_free(environment);
    return path;
}

const struct profiler *profile_choose(const struct task *task, const char *runtime, size_t rank)
{
    const struct doc *wanted = doc_get(task->message, "profile");
    if (doc_get(wanted, "command")) {
        return rank == 0 ? &OWN : NULL;
    }
    const struct profiler *order[COUNT_OF(CHOICES->profilers)] = {0};
    for (size_t i = 0; i < COUNT_OF(CHOICES); i++) {
        if (text_equal(CHOICES[i].runtime, runtime)) {
            memcpy(order, CHOICES[i].profilers, sizeof order);
        }
    }
    if (doc_flag(wanted, "exact") && order[1] == &CALLGRIND) {
        order[0] = &CALLGRIND;
        order[1] = &PERF;
    }
    for (size_t i = 0; order[i]; i++) {
        char *program = order[i]->program ? find_program(task, order[i]->program) : NULL;
        bool usable = (program || !order[i]->program) &&
                      (order[i] != &CALLGRIND || doc_flag(wanted, "may_emulate"));
        free(program);
        if (usable && rank-- == 0) {
            return order[i];
        }
    }
    return NULL;
}

size_t profile_rounds(const struct task *task, const struct profiler *profiler)
{
    double needed = ceil(wanted_samples(task) / (profiler->hertz * launch_seconds(task)));
    double affordable =
        doc_number(doc_get(task->message, "profile"), "seconds", 0) / (2 * launch_seconds(task));
    return profiler->hertz > 0 ? (size_t)fmax(1, fmin(fmin(needed, affordable), MAX_ROUNDS)) : 1;
}

static bool collect_perf(struct task *task, const struct setup *setup, const char *folder,
                         struct outputs *outputs, struct error *error)
{
    struct doc *words = doc_new_list();
    add_words(words, (const char *[]){setup->program, "script", "-i", setup->target, "-F",
                                      "period,ip,sym,dso", "--no-inline", NULL});
    struct command script = {.settings = task->message,
                             .words = words,
                             .folder = folder,
                             .measured = true,
                             .out_limit_bytes = OUTPUTS_MAX_LAUNCH_BYTES};
    bool ok = command_run(task, &script, error) &&
              (script.out.size > 0 || error_set(error, ERROR_INPUT, "perf took no sample")) &&
              outputs_add_stdout(outputs, "", &script.out, error);
    command_clear(&script);
    doc_free(words);
    return ok;
}

static bool run_and_collect(struct task *task, const struct profiler *profiler, struct setup *setup,
                            const struct profiled_launch *launch, struct outputs *outputs,
                            struct error *error)
{
    struct doc *settings = doc_new_map();
    doc_set(settings, "env", setup->env);
    doc_update_only(settings, task->message, (const char *[]){"workdir", NULL});
    if (doc_get(task->message, "timeout_seconds")) {
        doc_set_number(settings, "timeout_seconds",
                       2 * profiler->slowdown * doc_number(task->message, "timeout_seconds", 0));
    }
    struct command command = {
        .settings = settings,
        .words = setup->words,
        .folder = launch->folder,
        .commit = launch->commit,
        .batch = doc_at(doc_get(task->message, "batches"), 0),
        .prefix = doc_count(setup->prefix) > 0 ? setup->prefix : NULL,
        .measured = true,
        .in_run_folder = true,
    };
    bool ok = command_prepare(task, &command, error) && outputs_survey(outputs, error) &&
              command_run(task, &command, error);
    doc_set_number(launch->record, "seconds", command.ending.seconds);
    if (ok && !command_succeeded(&command)) {
        char *reason = command_explain(&command, "the launch");
        ok = error_set(error, ERROR_INPUT, "%s", reason);
        free(reason);
    }
    ok = ok && (profiler == &PERF ? collect_perf(task, setup, launch->folder, outputs, error)
                                  : outputs_collect_files(outputs, error));
    ok = ok && (doc_count(outputs->list) > 0 ||
                error_set(error, ERROR_INPUT, "the launch wrote nothing to $CULPRIT_PROFILE"));
    if (!ok) {
        doc_set_take(launch->record, "log", tail_text(&command.log));
    }
    command_clear(&command);
    doc_free(settings);
    return ok;
}

bool profile_launch(struct task *task, const struct profiler *profiler,
                    const struct profiled_launch *launch, struct error *error)
{
    const char *scratch = cache_shelf(task->cache, SHELF_SCRATCH);
    char *folder = text_format("%s/" PROFILES_FOLDER, scratch);
    char *hooks = text_format("%s/" HOOKS_FOLDER, scratch);
    char *target = text_format("%s%cprofile", folder, SYSTEM_SLASH);
    char *program = profiler->program ? find_program(task, profiler->program) : NULL;
    struct doc *inherited = command_environment(task, task->message);
    struct setup setup = {
        task,      program,       target,         hooks,
        inherited, doc_new_map(), doc_new_list(), doc_share(doc_get(task->message, "command"))};
    doc_update(setup.env, doc_get(task->message, "env"));
    doc_set_text(setup.env, "CULPRIT_PROFILE", target);
    struct outputs outputs = {
        .folder = folder,
        .pattern = "*",
        .list = doc_set_list(launch->record, "outputs"),
        .data = &task->data,
        .data_offset = launch->spilled_bytes,
    };
    bool ok = platform_remove(folder, error) && files_make_folder(folder, error) &&
              platform_lend(folder, error) && files_make_folder(hooks, error) &&
              profiler->set_up(&setup, error) &&
              run_and_collect(task, profiler, &setup, launch, &outputs, error);
    doc_set_text(launch->record, "profiler", profiler->name);
    doc_set_text(launch->record, "folder", launch->folder);
    doc_set_text(launch->record, "status", ok ? "ok" : "failed");
    if (!ok) {
        doc_set_text(launch->record, "reason", error->message);
        outputs_drop(&outputs);
    }
    platform_remove(folder, &(struct error){0});
    outputs_clear(&outputs);
    doc_free(setup.words);
    doc_free(setup.prefix);
    doc_free(setup.env);
    doc_free(inherited);
    free(program);
    free(target);
    free(hooks);
    free(folder);
    return ok || error->kind != ERROR_STALE;
}
