#include "agent/snapshot.h"

#include <string.h>

#include "agent/platform/platform.h"
#include "common/clock.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/metadata.h"
#include "common/text.h"

enum {
    SMALL_TREE_ENTRIES = 1000,
    FIRST_FULL_SEARCHES = 2,
    REST_PER_SEARCH = 10,
    CLOCK_TICK_MS = 20, /* The longest step of a file system's clock, FAT's aside. */
};

/* A folder's children lie side by side, sorted by name. The first entry is the top. */
struct entry {
    size_t name; /* Where it starts in the texts. A link's target follows it. */
    size_t first, count;
    struct file_status status;
    bool copied;   /* Its bytes are kept under its index. */
    bool written;  /* A launch has changed one of this folder's children, */
    bool leads_on; /* or something further down. */
};

struct header {
    size_t count, text_bytes;
    int64_t full_searches;
    int64_t next_search_ms;
};

struct snapshot {
    const char *slot, *folder;
    struct header header;
    struct entry *entries;
    size_t capacity;
    struct buffer texts;
    bool header_is_new, entries_are_new;
};

struct listing {
    struct found {
        char *name;
        struct file_status status;
    } * items;
    size_t count, capacity;
};

static bool add_found(const char *path, const char *name, void *context, struct error *error)
{
    (void)error;
    struct listing *listing = context;
    *MEMORY_APPEND(listing->items, listing->count, listing->capacity) =
        (struct found){text_copy(name), files_link_status(path)};
    return true;
}

static int by_name(const void *left, const void *right)
{
    return strcmp(((const struct found *)left)->name, ((const struct found *)right)->name);
}

/* A folder that cannot be read counts as empty. */
static struct listing list(const char *folder)
{
    struct listing listing = {0};
    files_each(folder, add_found, &listing, &(struct error){0});
    if (listing.count > 1) {
        qsort(listing.items, listing.count, sizeof *listing.items, by_name);
    }
    return listing;
}

static void clear_listing(struct listing *listing)
{
    for (size_t at = 0; at < listing->count; at++) {
        free(listing->items[at].name);
    }
    free(listing->items);
}

static const char *name_of(const struct snapshot *snapshot, const struct entry *entry)
{
    return snapshot->texts.bytes + entry->name;
}

static const struct entry *find_child(const struct snapshot *snapshot, const struct entry *folder,
                                      const char *name)
{
    for (size_t low = 0, high = folder ? folder->count : 0; low < high;) {
        size_t middle = (low + high) / 2;
        const struct entry *child = &snapshot->entries[folder->first + middle];
        int order = strcmp(name, name_of(snapshot, child));
        if (order == 0) {
            return child;
        }
        *(order < 0 ? &high : &low) = order < 0 ? middle : middle + 1;
    }
    return NULL;
}

/* Of a folder, socket or pipe only the kind matters. */
static bool is_same(struct file_status one, struct file_status other)
{
    return one.kind == other.kind &&
           (one.kind == FILE_FOLDER || one.kind == FILE_SPECIAL ||
            (one.size_bytes == other.size_bytes && one.modified_ns == other.modified_ns &&
             one.executable == other.executable));
}

static char *copy_path(const struct snapshot *snapshot, size_t index)
{
    return text_format("%s/copies/%zu", snapshot->slot, index);
}

struct taking {
    struct snapshot *snapshot;
    const struct snapshot *before; /* Or NULL. */
    struct doc *written;
    int64_t newest_ns;
};

static void take_folder(struct taking *taking, size_t index, const struct entry *before,
                        const char *folder)
{
    struct snapshot *snapshot = taking->snapshot;
    struct listing listing = list(folder);
    size_t first = snapshot->header.count;
    snapshot->header.count += listing.count;
    snapshot->entries = memory_reserve(snapshot->entries, &snapshot->capacity,
                                       snapshot->header.count, sizeof *snapshot->entries);
    snapshot->entries[index].first = first;
    snapshot->entries[index].count = listing.count;
    for (size_t at = 0; at < listing.count; at++) {
        const struct found *found = &listing.items[at];
        const struct entry *old = find_child(taking->before, before, found->name);
        struct entry *entry = &snapshot->entries[first + at];
        char *path = text_format("%s/%s", folder, found->name);
        char *target = found->status.kind == FILE_LINK ? metadata_read_link(path) : NULL;
        entry->name = snapshot->texts.size;
        entry->status = found->status;
        buffer_format(&snapshot->texts, "%s%c%s%c", found->name, 0, target ? target : "", 0);
        if (found->status.modified_ns > taking->newest_ns) {
            taking->newest_ns = found->status.modified_ns;
        }
        if (found->status.kind == FILE_FOLDER) {
            take_folder(taking, first + at, old, path);
        } else if (taking->before && found->status.kind == FILE_REGULAR &&
                   !(old && is_same(old->status, found->status))) {
            char *copy = copy_path(snapshot, first + at);
            entry->copied = files_copy(path, copy, &(struct error){0});
            doc_set_flag(taking->written, path + strlen(snapshot->folder) + 1, true);
            free(copy);
        }
        free(target);
        free(path);
    }
    clear_listing(&listing);
}

static void take(struct taking taking)
{
    struct snapshot *snapshot = taking.snapshot;
    MEMORY_APPEND(snapshot->entries, snapshot->header.count, snapshot->capacity)->status =
        files_link_status(snapshot->folder);
    take_folder(&taking, 0, taking.before ? taking.before->entries : NULL, snapshot->folder);
    snapshot->entries_are_new = true;
    /* A write within the same tick as the last would leave a file's time as it is. */
    int64_t age_ms = clock_unix_ms() - taking.newest_ns / 1000000;
    if (taking.before && doc_count(taking.written) > 0 && llabs(age_ms) < CLOCK_TICK_MS) {
        clock_sleep_ms(CLOCK_TICK_MS - age_ms);
    }
}

static struct snapshot *new_snapshot(const char *slot, const char *folder)
{
    struct snapshot *snapshot = memory_new(sizeof *snapshot);
    *snapshot = (struct snapshot){.slot = slot, .folder = folder};
    return snapshot;
}

struct snapshot *snapshot_take(const char *slot, const char *folder)
{
    struct snapshot *snapshot = new_snapshot(slot, folder);
    take((struct taking){.snapshot = snapshot});
    return snapshot;
}

void snapshot_retake(struct snapshot *snapshot, struct doc *written)
{
    struct snapshot before = *snapshot;
    *snapshot = (struct snapshot){.slot = before.slot, .folder = before.folder};
    char *copies = text_format("%s/copies", snapshot->slot);
    files_make_folder(copies, &(struct error){0});
    free(copies);
    take((struct taking){.snapshot = snapshot, .before = &before, .written = written});
    free(before.entries);
    buffer_clear(&before.texts);
}

void snapshot_free(struct snapshot *snapshot)
{
    if (snapshot) {
        free(snapshot->entries);
        buffer_clear(&snapshot->texts);
        free(snapshot);
    }
}

/* The file is the structs as they are in memory, since it does not outlive the agent. */
static bool open_file(const struct snapshot *snapshot, struct file *file, enum file_access access,
                      struct error *error)
{
    char *path = text_format("%s/snapshot", snapshot->slot);
    bool ok = file_open(file, path, access, error);
    free(path);
    return ok;
}

bool snapshot_save(struct snapshot *snapshot, struct error *error)
{
    struct header *header = &snapshot->header;
    struct file file = {0};
    header->text_bytes = snapshot->texts.size;
    bool ok = !(snapshot->header_is_new || snapshot->entries_are_new) ||
              (open_file(snapshot, &file, FILE_UPDATE, error) &&
               file_write(&file, -1, header, sizeof *header, error));
    if (ok && snapshot->entries_are_new) {
        ok =
            file_write(&file, -1, snapshot->entries, header->count * sizeof(struct entry), error) &&
            file_write(&file, -1, snapshot->texts.bytes, snapshot->texts.size, error);
    }
    file_close(&file);
    return ok;
}

static bool read_whole(struct file *file, void *bytes, size_t size, struct error *error)
{
    size_t got = 0;
    return file_read(file, -1, bytes, size, &got, error) &&
           (got == size || error_set(error, ERROR_MACHINE, "%s is cut short", file->path));
}

struct snapshot *snapshot_load(const char *slot, const char *folder, struct error *error)
{
    struct snapshot *snapshot = new_snapshot(slot, folder);
    struct header *header = &snapshot->header;
    struct file file = {0};
    bool ok = open_file(snapshot, &file, FILE_READ, error) &&
              read_whole(&file, header, sizeof *header, error);
    if (ok) {
        snapshot->entries = memory_array(header->count, sizeof *snapshot->entries);
        snapshot->texts = (struct buffer){memory_new(header->text_bytes + 1), header->text_bytes,
                                          header->text_bytes + 1};
        ok = read_whole(&file, snapshot->entries, header->count * sizeof(struct entry), error) &&
             read_whole(&file, snapshot->texts.bytes, header->text_bytes, error);
    }
    file_close(&file);
    if (!ok) {
        snapshot_free(snapshot);
        return NULL;
    }
    return snapshot;
}

struct restoring {
    struct snapshot *snapshot;
    struct snapshot_source source;
    size_t changes;
    struct error *error;
};

static bool restore_file(struct restoring *restoring, size_t index, const char *path)
{
    const struct snapshot *snapshot = restoring->snapshot;
    struct error *error = restoring->error;
    bool copied = snapshot->entries[index].copied;
    char *original = text_format("%s/original", snapshot->slot);
    char *from = copied ? copy_path(snapshot, index)
                        : text_format("%s%s", original, path + strlen(snapshot->folder));
    bool ok = (copied || files_exist(original) ||
               restoring->source.unpack(restoring->source.context, original, error)) &&
              files_copy(from, path, error);
    free(from);
    free(original);
    return ok;
}

static bool restore_entry(struct restoring *restoring, size_t index, const char *path)
{
    const struct entry *entry = &restoring->snapshot->entries[index];
    const char *name = name_of(restoring->snapshot, entry);
    enum file_kind kind = entry->status.kind;
    struct error *error = restoring->error;
    if (kind == FILE_SPECIAL || kind == FILE_ABSENT) {
        return true;
    }
    restoring->changes++;
    return platform_remove(path, error) &&
           (kind == FILE_FOLDER ? files_make_folder(path, error)
            : kind == FILE_LINK ? metadata_make_link(path, name + strlen(name) + 1, error)
                                : restore_file(restoring, index, path)) &&
           metadata_set_modified(path, entry->status.modified_ns, error) &&
           platform_lend(path, error);
}

static bool restore_folder(struct restoring *restoring, size_t index, const char *path, bool whole)
{
    struct snapshot *snapshot = restoring->snapshot;
    struct entry *folder = &snapshot->entries[index];
    bool looks = whole || folder->written || index == 0;
    struct listing listing = looks ? list(path) : (struct listing){0};
    bool *intact = memory_array(folder->count + 1, sizeof *intact);
    size_t changes = restoring->changes;
    bool written = false;
    bool ok = true;
    for (size_t at = 0; ok && at < listing.count; at++) {
        const struct entry *entry = find_child(snapshot, folder, listing.items[at].name);
        if (entry) {
            intact[entry - snapshot->entries - folder->first] =
                is_same(entry->status, listing.items[at].status);
        } else {
            char *added = text_format("%s/%s", path, listing.items[at].name);
            ok = platform_remove(added, restoring->error);
            written = true;
            restoring->changes++;
            free(added);
        }
    }
    for (size_t at = 0; ok && at < folder->count; at++) {
        const struct entry *entry = &snapshot->entries[folder->first + at];
        bool lost = looks && !intact[at];
        if (!lost && !(entry->status.kind == FILE_FOLDER && (whole || entry->leads_on))) {
            continue;
        }
        char *child = text_format("%s/%s", path, name_of(snapshot, entry));
        /* A link in a folder's place must not lead the search out of the tree. */
        lost |= !looks && files_link_status(child).kind != FILE_FOLDER;
        written |= lost;
        ok = (!lost || restore_entry(restoring, folder->first + at, child)) &&
             (entry->status.kind != FILE_FOLDER ||
              restore_folder(restoring, folder->first + at, child, whole || lost));
        free(child);
    }
    free(intact);
    clear_listing(&listing);
    bool leads_on = restoring->changes > changes;
    snapshot->entries_are_new |= (written && !folder->written) || (leads_on && !folder->leads_on);
    folder->written |= written;
    folder->leads_on |= leads_on;
    /* Build tools watch folders' times too. */
    return ok &&
           (!written || metadata_set_modified(path, folder->status.modified_ns, restoring->error));
}

bool snapshot_restore(struct snapshot *snapshot, struct snapshot_source source, bool *changed,
                      struct error *error)
{
    struct header *header = &snapshot->header;
    struct restoring restoring = {.snapshot = snapshot, .source = source, .error = error};
    int64_t start_ms = clock_steady_ms();
    bool small = header->count <= SMALL_TREE_ENTRIES;
    bool whole =
        small || header->full_searches < FIRST_FULL_SEARCHES || start_ms >= header->next_search_ms;
    bool ok = restore_folder(&restoring, 0, snapshot->folder, whole);
    if (whole && !small) {
        int64_t end_ms = clock_steady_ms();
        header->full_searches++;
        header->next_search_ms = end_ms + (end_ms - start_ms) * REST_PER_SEARCH;
        snapshot->header_is_new = true;
    }
    *changed |= restoring.changes > 0;
    return ok;
}
