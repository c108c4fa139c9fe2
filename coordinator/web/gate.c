#include "coordinator/web/gate.h"

#include <stdio.h>
#include <string.h>

#include "common/text.h"

static const char *token_holder(const struct site *site, const struct http_request *request)
{
    return site_holder(site, PASS_TOKEN, http_bearer_token(request));
}

const char *gate_holder(const struct site *site, const struct http_request *request)
{
    const char *key = token_holder(site, request);
    return key ? key : site_holder(site, PASS_SESSION, http_cookie(request, site->cookie));
}

static bool from_elsewhere(const struct http_request *request)
{
    const char *source = http_header(request, "sec-fetch-site");
    return source && !text_equal(source, "same-origin") && !text_equal(source, "none");
}

/* Hashes are compared, so the time taken tells nothing about the proof. */
static bool has_proof(struct visit *visit)
{
    const char *given = doc_text_or(http_form(visit->request), "proof", "");
    const char *wanted = doc_text(visit->data, "proof");
    return text_equal(hash_bytes(given, strlen(given)).hex, hash_bytes(wanted, strlen(wanted)).hex);
}

static bool admit_stranger(const struct visit *visit, struct error *error)
{
    if (http_bearer_token(visit->request) && text_starts(http_path(visit->request), "/api/")) {
        return error_set(error, ERROR_REFUSED,
                         "the token is unknown or has expired; `culprit login --token` gives one");
    }
    return (visit->page->access == PAGE_READERS &&
            doc_flag(site_settings(visit->site), "public")) ||
           error_set(error, ERROR_REFUSED, "you are not signed in");
}

bool gate_admit(struct visit *visit, struct error *error)
{
    struct http_request *request = visit->request;
    bool changes = text_equal(http_method(request), "POST");
    if (changes && from_elsewhere(request)) {
        return error_set(error, ERROR_DENIED, "another site sent this form; nothing was done");
    }
    if (visit->page->access == PAGE_ANYBODY) {
        return true;
    }
    const char *key = gate_holder(visit->site, request);
    if (!key) {
        return admit_stranger(visit, error);
    }
    snprintf(visit->key.hex, sizeof(visit->key.hex), "%s", key);
    if (token_holder(visit->site, request)) {
        return true;
    }
    doc_set_text(visit->data, "proof",
                 passes_form_proof(http_cookie(request, visit->site->cookie)).hex);
    return !changes || has_proof(visit) ||
           error_set(error, ERROR_DENIED,
                     "the form is not from this sign-in; go back, load it again and resend it");
}
