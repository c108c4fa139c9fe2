#include "common/toolchain.h"

#include <string.h>

#include "common/environment.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/system.h"
#include "common/text.h"

enum {
    SAMPLE_BYTES = 16 << 10, /* The start of a program holds its build id or link time. */
    DIGEST_DIGITS = 12,
};

static const char *const TOOLS[] = {
    "cc",    "c++",    "gcc",  "g++",   "clang", "clang++", "cl",      "gfortran", "nvcc",
    "as",    "ld",     "make", "cmake", "ninja", "meson",   "rustc",   "go",       "zig",
    "javac", "dotnet", "node", "ghc",   "ocaml", "swiftc",  "python3", "python",
};

/* These name programs, perhaps behind a wrapper or before flags: CC="ccache gcc -m32". */
static const char *const TOOL_VARIABLES[] = {"CC", "CXX", "FC", "AS", "LD", "AR", "RUSTC"};

static const char *const FLAG_VARIABLES[] = {
    "CFLAGS",
    "CXXFLAGS",
    "CPPFLAGS",
    "FFLAGS",
    "LDFLAGS",
    "LDLIBS",
    "CPATH",
    "C_INCLUDE_PATH",
    "CPLUS_INCLUDE_PATH",
    "LIBRARY_PATH",
    "PKG_CONFIG_PATH",
    "CMAKE_BUILD_TYPE",
    "CMAKE_PREFIX_PATH",
    "CMAKE_TOOLCHAIN_FILE",
    "RUSTFLAGS",
    "RUSTUP_TOOLCHAIN",
    "CARGO_ENCODED_RUSTFLAGS",
    "GOFLAGS",
    "GOOS",
    "GOARCH",
    "GOAMD64",
    "GOEXPERIMENT",
    "GOTOOLCHAIN",
    "CGO_ENABLED",
    "CGO_CFLAGS",
    "JAVA_HOME",
    "PYENV_VERSION",
    "VIRTUAL_ENV",
    "CL",
    "INCLUDE",
    "LIB",
};

static void add_text(struct hasher *hasher, const char *text)
{
    hasher_add(hasher, text, strlen(text) + 1);
}

static void add_samples(struct hasher *hasher, const char *path)
{
    struct error ignored = {0};
    struct file file = {0};
    int64_t size = files_status(path).size_bytes;
    if (!file_open(&file, path, FILE_READ, &ignored)) {
        return;
    }
    hasher_add(hasher, &size, sizeof size);
    const int64_t offsets[] = {0, size / 2, size > SAMPLE_BYTES ? size - SAMPLE_BYTES : 0};
    for (size_t i = 0; i < COUNT_OF(offsets); i++) {
        char sample[SAMPLE_BYTES];
        size_t got = 0;
        file_read(&file, offsets[i], sample, sizeof sample, &got, &ignored);
        hasher_add(hasher, sample, got);
    }
    file_close(&file);
}

/* Takes the first program of that name; behind ccache's links, the one that ccache would call. */
static char *find_tool(const struct doc *environment, const char *name)
{
    struct doc *paths = environment_find_programs(environment, name);
    char *real = NULL;
    for (size_t i = 0; i < doc_count(paths) && (!real || text_ends(real, "ccache")); i++) {
        free(real);
        real = files_real_path(doc_as_text(doc_at(paths, i)));
    }
    doc_free(paths);
    return real;
}

static bool add_rust_version(const char *path, const char *name, void *hasher, struct error *error)
{
    (void)error;
    char *compiler = text_format("%s/lib/rustlib/multirust-channel-manifest.toml", path);
    add_text(hasher, name);
    add_samples(hasher, compiler);
    free(compiler);
    return true;
}

/* rustup's `rustc` is a stub that stays the same when the compiler behind it is updated. */
static void add_rustup(struct hasher *hasher, const struct doc *environment)
{
    const char *home =
        doc_text_or(environment, "HOME", doc_text_or(environment, "USERPROFILE", ""));
    const char *chosen = doc_text(environment, "RUSTUP_HOME");
    char *rustup = chosen ? text_copy(chosen) : text_format("%s/.rustup", home);
    char *settings = text_format("%s/settings.toml", rustup);
    char *versions = text_format("%s/toolchains", rustup);
    add_samples(hasher, settings);
    files_each(versions, add_rust_version, hasher, &(struct error){0});
    free(versions);
    free(settings);
    free(rustup);
}

/* So is `dotnet`, which picks from the SDKs beside it. */
static void add_dotnet_sdks(struct hasher *hasher, const char *program)
{
    size_t folder_size = strlen(program);
    while (folder_size > 0 && !strchr(SYSTEM_SLASHES, program[--folder_size])) {
    }
    char *folder = text_format("%.*s/sdk", (int)folder_size, program);
    struct doc *versions = files_list(folder);
    add_text(hasher, hash_doc(versions).hex);
    doc_free(versions);
    free(folder);
}

static bool add_tool(struct hasher *hasher, const struct doc *environment, const char *name)
{
    char *program = find_tool(environment, name);
    if (!program) {
        return false;
    }
    add_samples(hasher, program);
    if (text_equal(name, "rustc")) {
        add_rustup(hasher, environment);
    } else if (text_equal(name, "dotnet")) {
        add_dotnet_sdks(hasher, program);
    }
    free(program);
    return true;
}

static void add_tools_named_in(struct hasher *hasher, const struct doc *environment,
                               const char *value)
{
    while (*(value += strspn(value, " "))) {
        char *word = text_copy_part(value, strcspn(value, " "));
        add_tool(hasher, environment, word);
        value += strlen(word);
        free(word);
    }
}

static void note(struct doc *tools, const char *name, struct hash digest)
{
    doc_set_format(tools, name, "%.*s", DIGEST_DIGITS, digest.hex);
}

struct doc *toolchain_tools(const struct doc *environment)
{
    struct doc *tools = doc_new_map();
    for (size_t i = 0; i < COUNT_OF(TOOLS); i++) {
        struct hasher *hasher = hasher_new();
        bool found = add_tool(hasher, environment, TOOLS[i]);
        struct hash digest = hasher_finish(hasher);
        if (found) {
            note(tools, TOOLS[i], digest);
        }
    }
    for (size_t i = 0; i < COUNT_OF(TOOL_VARIABLES); i++) {
        const char *value = doc_text(environment, TOOL_VARIABLES[i]);
        if (value) {
            struct hasher *hasher = hasher_new();
            add_text(hasher, value);
            add_tools_named_in(hasher, environment, value);
            note(tools, TOOL_VARIABLES[i], hasher_finish(hasher));
        }
    }
    for (size_t i = 0; i < COUNT_OF(FLAG_VARIABLES); i++) {
        const char *value = doc_text(environment, FLAG_VARIABLES[i]);
        if (value) {
            note(tools, FLAG_VARIABLES[i], hash_bytes(value, strlen(value)));
        }
    }
    return tools;
}

struct hash toolchain_fingerprint(const struct doc *tools)
{
    return hash_doc(tools);
}
