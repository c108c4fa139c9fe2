#include "agent/run.h"

#include <string.h>

#include "agent/checkouts.h"
#include "agent/command.h"
#include "agent/profile.h"
#include "common/blobs.h"
#include "common/memory.h"
#include "common/text.h"

#define NOTES_FILE "notes"
#define CHECKOUTS_FILE "checkouts.json"
#define ACCESSES_FILE "accesses.json"
#define WRITTEN_FILE "written.json"
#define ORIGINS_FILE "origins.json"

#define SMALL_ARCHIVE_BYTES (4 << 20)

#define DOMINANCE_RATIO 4
#define WATCHED_DOMINANCE_RATIO 2
#define DOMINANCE_SECONDS 0.02
/* A warm-up that writes outside its folder cannot be repeated, so one timing must suffice. */
#define UNREPEATED_DOMINANCE_SECONDS 0.2

/* Code that is loaded without being executable. */
static const char *const CODE_ENDINGS[] = {".py",   ".so",   ".class", ".jar", ".dll",
                                           ".wasm", ".js",   ".mjs",   ".cjs", ".beam",
                                           ".elc",  ".node", ".nbc",   ".ji"};

static bool unpack(void *context, const char *folder, struct error *error)
{
    const struct run *run = context;
    struct task *task = run->task;
    char *start = command_start_folder(task->message, folder); /* No artifact may lie in it. */
    bool made = files_make_folder(start, error);
    free(start);
    return made && task_unpack(task, doc_text_or(run->build, "artifact", ""), folder, error) &&
           task_unpack(task, doc_text(task->message, "with"), folder, error) &&
           platform_redirect_libraries(folder, "/" CHECKOUTS_FOLDER, error);
}

static bool remove_entry(const char *path, const char *name, void *context, struct error *error)
{
    (void)name, (void)context;
    return platform_remove(path, error);
}

bool run_reset(struct run *run, struct error *error)
{
    struct doc *roots = doc_new_map();
    bool ok = files_each(run->slot, remove_entry, NULL, error) && unpack(run, run->folder, error) &&
              checkouts_find_named(run->folder, roots, error) &&
              task_write_doc(run->slot, CHECKOUTS_FILE, roots, error) &&
              platform_lend(run->folder, error);
    doc_free(roots);
    run->notes = (struct run_notes){0};
    run->spoiled = !ok;
    snapshot_free(run->snapshot);
    run->snapshot = ok ? snapshot_take(run->slot, run->folder) : NULL;
    return ok;
}

static bool move_notes(struct run *run, enum file_access access)
{
    struct error ignored;
    struct file file = {0};
    size_t size = sizeof run->notes;
    char *path = text_format("%s/" NOTES_FILE, run->slot);
    bool ok = file_open(&file, path, access, &ignored) &&
              (access == FILE_READ ? file_read(&file, 0, &run->notes, size, &size, &ignored)
                                   : file_write(&file, 0, &run->notes, size, &ignored));
    file_close(&file);
    free(path);
    return ok && size == sizeof run->notes;
}

bool run_open(struct run *run, struct task *task, const struct doc *build, struct doc *checkouts,
              struct error *error)
{
    struct doc *key = doc_new_map();
    doc_update_only(key, build, (const char *[]){"artifact", "commit", NULL});
    /* Two builds of one commit may have equal artifacts, and still need a folder each. */
    int64_t equals_before = 0;
    DOC_EACH (other, doc_get(task->message, "builds")) {
        if (other == build) {
            break;
        }
        equals_before += doc_text_is(other, "artifact", doc_text(build, "artifact")) &&
                         doc_text_is(other, "commit", doc_text(build, "commit"));
    }
    doc_set_integer(key, "copy", equals_before);
    doc_update_only(key, task->message,
                    (const char *[]){"with", "command", "env", "environment", "harness", "warmup",
                                     "meter", "results", "workdir", "prepare", NULL});
    *run = (struct run){
        .task = task, .build = build, .slot = task_open_slot(task, SHELF_RUNS, key, error)};
    doc_free(key);
    if (!run->slot) {
        return false;
    }
    run->folder = text_format("%s/files", run->slot);
    if (move_notes(run, FILE_READ) && run->notes.warm) {
        run->snapshot = snapshot_load(run->slot, run->folder, error);
    }
    struct doc *roots = run->snapshot || run_reset(run, error)
                            ? task_read_doc(run->slot, CHECKOUTS_FILE, error)
                            : NULL;
    bool ok = roots != NULL;
    doc_update(checkouts, roots);
    doc_free(roots);
    return ok;
}

void run_close(struct run *run)
{
    struct error ignored;
    if (run->slot && (run->spoiled || !snapshot_save(run->snapshot, &ignored) ||
                      !move_notes(run, FILE_UPDATE))) {
        platform_remove(run->slot, &ignored);
    }
    /* The coordinator has the archive too, so it is kept only while launches need files put back.
     */
    const char *artifact = doc_text_or(run->build, "artifact", "");
    if (run->slot && !run->notes.leaves_state &&
        blobs_size(cache_shelf(run->task->cache, SHELF_BLOBS), artifact) > SMALL_ARCHIVE_BYTES) {
        files_remove(cache_slot(run->task->cache, SHELF_BLOBS, artifact), &ignored);
    }
    snapshot_free(run->snapshot);
    free(run->folder);
}

/* Adds the files outside the folder that a launch wrote to a map, and gives their number. */
static size_t add_written_outside(const struct doc *files, struct doc *written)
{
    size_t count = 0;
    DOC_EACH_MEMBER (file, doc_get(files, "outside")) {
        if (doc_as_integer(file.value, 0) & ACCESS_WRITE) {
            doc_set_flag(written, file.key, true);
            count++;
        }
    }
    return count;
}

bool run_keep_warmup(struct run *run, struct error *error)
{
    struct doc *written = doc_new_map();
    snapshot_retake(run->snapshot, written);
    run->notes.warmup_files = doc_count(written);
    if (run->notes.outside_files > 0) {
        struct doc *files = task_read_doc(run->slot, ACCESSES_FILE, error);
        add_written_outside(files, written);
        doc_free(files);
    }
    bool ok = doc_count(written) == 0 || task_write_doc(run->slot, WRITTEN_FILE, written, error);
    doc_free(written);
    return ok;
}

bool run_restore(struct run *run, struct error *error)
{
    return snapshot_restore(run->snapshot, (struct snapshot_source){unpack, run},
                            &run->notes.leaves_state, error);
}

bool run_note_accesses(struct run *run, const struct accesses *accesses, struct error *error)
{
    run->notes.examined = true;
    run->notes.watched = !accesses->unseen;
    struct doc *files = accesses_of_launch(accesses, cache_root(run->task->cache), run->folder);
    struct doc *written = doc_new_map();
    run->notes.outside_files = add_written_outside(files, written);
    bool ok = task_write_doc(run->slot, ACCESSES_FILE, files, error);
    doc_free(written);
    doc_free(files);
    return ok;
}

static bool is_python_cache(const char *name)
{
    return text_ends(name, ".pyc") || strstr(name, ".pytest_cache/");
}

/* Of one file that the warm-up wrote, by the flags with which a later launch opened it. */
static enum reuse reuse_of(const struct run *run, const char *name, int64_t flags)
{
    /* Outside the folder, what every launch changes is a log or a counter. */
    if (!(flags & (ACCESS_READ | ACCESS_RUN)) || (*name == '/' && flags & ACCESS_WRITE)) {
        return flags ? REUSE_REWRITES : REUSE_NOTHING;
    }
    bool is_code = flags & ACCESS_RUN || strstr(name, ".so.");
    for (size_t at = 0; at < COUNT_OF(CODE_ENDINGS); at++) {
        is_code |= text_ends(name, CODE_ENDINGS[at]);
    }
    /* Under valgrind or an emulator a program is read, not started. */
    char *path = files_path_from(run->folder, name);
    is_code |= files_status(path).executable;
    free(path);
    return is_code ? REUSE_CODE : REUSE_DATA;
}

bool run_note_reuse(struct run *run, const struct accesses *accesses, struct error *error)
{
    struct doc *written = task_read_doc(run->slot, WRITTEN_FILE, error);
    if (!written) {
        return false;
    }
    struct doc *files = accesses_of_launch(accesses, cache_root(run->task->cache), run->folder);
    enum reuse most = REUSE_REWRITES;
    bool compiled_python = false;
    DOC_EACH_MEMBER (file, written) {
        const struct doc *opened = doc_get(files, *file.key == '/' ? "outside" : "own");
        enum reuse reuse = reuse_of(run, file.key, doc_integer(opened, file.key, 0));
        compiled_python |= is_python_cache(file.key);
        most = !is_python_cache(file.key) && reuse > most ? reuse : most;
    }
    /* Compiling modules may explain a long warm-up, but must not hide the results that it kept. */
    if (compiled_python && most < REUSE_DATA) {
        most = most == REUSE_REWRITES ? REUSE_CODE : REUSE_DATA;
    }
    run->notes.reuse = accesses->unseen ? REUSE_UNKNOWN : most;
    run->notes.writes_outside = add_written_outside(files, written) > 0;
    doc_free(files);
    doc_free(written);
    return true;
}

bool run_warmup_dominates(const struct run *run)
{
    const struct run_notes *notes = &run->notes;
    double least_seconds = notes->outside_files ? UNREPEATED_DOMINANCE_SECONDS : DOMINANCE_SECONDS;
    /* The last condition excludes a first launch that was slow only because it was watched. */
    return notes->warmup_files + notes->outside_files > 0 && notes->reuse != REUSE_REWRITES &&
           doc_integer(run->task->message, "warmup", 0) > 0 && notes->shortest_seconds > 0 &&
           notes->first_seconds > DOMINANCE_RATIO * notes->shortest_seconds + least_seconds &&
           notes->first_seconds > WATCHED_DOMINANCE_RATIO * notes->rewatched_seconds;
}

static void describe(const struct run *run, struct doc *end)
{
    static const char *const REUSES[] = {
        [REUSE_NOTHING] = "nothing", [REUSE_DATA] = "data", [REUSE_CODE] = "code"};
    const struct run_notes *notes = &run->notes;
    doc_set_number(end, "first_seconds", notes->first_seconds);
    if (run_warmup_dominates(run)) {
        struct doc *later = doc_set_map(end, "after_warmup");
        doc_set_number(later, "seconds", notes->shortest_seconds);
        doc_set_text(later, "reuses", REUSES[notes->reuse]);
        doc_set_flag(later, "writes", notes->leaves_state || notes->writes_outside);
        doc_set_flag(later, "outside", notes->outside_files > 0);
    }
    if (*notes->background.name) {
        struct doc *background = doc_set_map(end, "background");
        doc_set_text(background, "name", notes->background.name);
        doc_set_number(background, "seconds", notes->background.seconds);
        doc_set_text(background, "state",
                     notes->background.ended  ? "ended"
                     : notes->background.busy ? "busy"
                                              : "idle");
    }
}

const char *run_runtime(const struct run *run, const char *differing)
{
    struct doc *files =
        run->notes.watched ? task_read_doc(run->slot, ACCESSES_FILE, &(struct error){0}) : NULL;
    const char *runtime = files ? profile_runtime(run->folder, files, differing) : NULL;
    doc_free(files);
    return runtime;
}

/* The answer is kept in the second's slot, since finding it may mean reading large files. */
static struct doc *compare_origins(struct run *const runs[2], struct error *error)
{
    const char *work_tree = doc_text(runs[0]->task->message, "work_tree");
    struct doc *question = doc_new_list();
    doc_add(question, runs[0]->build);
    doc_add(question, runs[1]->build);
    doc_add_text(question, work_tree ? work_tree : "");
    char *name = text_format("%.*s-" ORIGINS_FILE, TASK_SLOT_DIGITS, hash_doc(question).hex);
    doc_free(question);
    struct doc *answer = task_read_doc(runs[1]->slot, name, error);
    if (!answer) {
        struct doc *files[2];
        struct origins_end ends[2];
        for (int side = 0; side < 2; side++) {
            files[side] = task_read_doc(runs[side]->slot, ACCESSES_FILE, error);
            ends[side] = (struct origins_end){runs[side]->folder, files[side],
                                              doc_get(runs[side]->build, "installed")};
        }
        if (files[0] && files[1]) {
            answer = origins_compare(ends, work_tree);
            doc_set_text(answer, "runtime", run_runtime(runs[1], doc_text(answer, "differing")));
            task_write_doc(runs[1]->slot, name, answer, &(struct error){0});
        }
        doc_free(files[0]);
        doc_free(files[1]);
    }
    free(name);
    return answer;
}

struct doc *run_audit(struct run *baseline, struct run *compare, struct error *error)
{
    bool watched = baseline->notes.watched && compare->notes.watched;
    struct doc *files =
        watched ? compare_origins((struct run *[]){baseline, compare}, error) : NULL;
    if (watched && !files) {
        return NULL;
    }
    struct doc *audit = doc_new_map();
    doc_set_take(audit, "files", files);
    doc_set_flag(audit, "editable", *compare->notes.imports.hex);
    struct doc *ends = doc_set_list(audit, "ends");
    describe(baseline, doc_add_map(ends));
    describe(compare, doc_add_map(ends));
    return audit;
}
