/* Every later version must open and serve what each release made; see `record`. */
#include "common/dialer.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/text.h"
#include "tests/support/lab.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

static const char *const RELEASES[] = {"0.1"};

static void serve_release(const char *release)
{
    shell_must("tar -xzf \"$SOURCE_ROOT/tests/release/fixtures/%s.tar.gz\" --no-same-owner && "
               "sed -i s/17700/%d/ lab/lab.yaml *.key && echo 'lease: 1h' >> lab/lab.yaml && "
               "culprit lab check lab",
               release, lab_free_port());
    lab_serve(&(struct lab){0});
}

/* Keys may have been added. With `exact` false, values may differ but not their kinds. */
static void assert_keeps(const struct doc *now, const struct doc *then, bool exact,
                         const char *name)
{
    bool numbers = doc_as_number(now, 1) == doc_as_number(now, 2) &&
                   doc_as_number(then, 1) == doc_as_number(then, 2);
    ck_assert_msg(numbers || doc_kind(now) == doc_kind(then), "`%s` has changed its kind", name);
    DOC_EACH_MEMBER (member, then) {
        assert_keeps(doc_get(now, member.key), doc_get(then, member.key), exact, member.key);
    }
    DOC_EACH (item, then) {
        assert_keeps(doc_at(now, item_index), item, exact, name);
    }
    if (exact && doc_kind(then) != DOC_MAP && doc_kind(then) != DOC_LIST) {
        ck_assert_msg(doc_kind(then) == DOC_NULL || doc_equal(now, then), "`%s` has changed", name);
    }
}

static bool read_recorded(const char *agent, int number, const char *side, struct buffer *bytes,
                          struct message *message)
{
    struct error error;
    const char *path = scratch_path("%s/%02d.%s", agent, number, side);
    if (!files_exist(path)) {
        return false;
    }
    ASSERT_OK(files_read(path, 1 << 20, bytes, &error));
    ASSERT_OK(wire_decode(bytes->bytes, bytes->size, 1 << 20, message, &error));
    return true;
}

static void replay(const char *agent)
{
    struct error error;
    struct key_file key;
    ASSERT_OK(key_file_read(scratch_path("%s.key", agent), &key, &error));
    struct dialer *dialer = dialer_new(&key, &error);
    struct message reply = {0};
    while (dialer_wait(dialer, 1000, &reply) != DIALER_CONNECTED) {
    }
    const char *pack = NULL;
    for (int number = 1;; number++) {
        struct buffer bytes = {0};
        struct buffer reply_bytes = {0};
        struct message request = {0};
        struct message recorded = {0};
        if (!read_recorded(agent, number, "request", &bytes, &request)) {
            ck_assert_int_gt(number, 2);
            break;
        }
        read_recorded(agent, number, "reply", &reply_bytes, &recorded);
        /* Another libgit2 packs the same commit into other bytes. */
        if (pack && text_equal(request.type, "blob-get")) {
            memcpy(memmem(bytes.bytes, bytes.size, doc_text(request.body, "hash"), strlen(pack)),
                   pack, strlen(pack));
        }
        dialer_send(dialer, &bytes);
        while (dialer_wait(dialer, 1000, &reply) != DIALER_MESSAGE) {
        }
        ck_assert_msg(text_equal(reply.type, "ok"), "%s: %s", request.type,
                      doc_text(reply.body, "message"));
        assert_keeps(reply.body, recorded.body, false, request.type);
        pack = scratch_keep(text_copy(doc_text_or(reply.body, "pack", pack)));
        message_clear(&reply);
        message_clear(&recorded);
        message_clear(&request);
        buffer_clear(&reply_bytes);
        buffer_clear(&bytes);
    }
    dialer_free(dialer);
}

TEST_ROUNDS(a_released_job_reads_as_it_did, COUNT_OF(RELEASES))
{
    serve_release(RELEASES[_i]);
    assert_keeps(shell_run("culprit show 1 --lab admin.key --json").json,
                 shell_run("cat job-1.json").json, true, "job");
}

TEST_ROUNDS(a_released_agent_is_served_and_its_jobs_finish, COUNT_OF(RELEASES))
{
    serve_release(RELEASES[_i]);
    replay("builder");
    replay("measurer");
    ck_assert_int_eq(lab_count("SELECT count(*) FROM facts WHERE job > 2 AND task IS NOT NULL"), 2);

    /* The fixture's jobs are bound to linux-x64. */
    if (!text_equal(shell_must("uname -m"), "x86_64")) {
        return;
    }
    shell_must("mkdir bin && ln -s \"$(command -v cat)\" bin/cat");
    const char *const agents[] = {"builder", "measurer"};
    const char *guilty = shell_must("git -C repo rev-parse main~3");
    for (int at = 0; at < 2; at++) {
        shell_start("exec env -i PATH=$PWD/bin \"$(command -v culprit-agent)\" %s.key --work w%d",
                    agents[at], at);
        ASSERT_CONTAINS(shell_must("culprit watch %d --lab admin.key", 3 + at), guilty);
    }
    ASSERT_CONTAINS(shell_must("culprit bisect base main --pool builder --lab admin.key"), guilty);
}
