#include "coordinator/http/request.h"

#include <assert.h>
#include <sodium.h>
#include <string.h>
#include <strings.h>

#include "common/hash.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/http/url.h"

enum {
    MAX_FORM_FIELDS = 1000
};

void http_request_release(struct http_request *request)
{
    if (--request->references > 0) {
        return;
    }
    free(request->method);
    free(request->path);
    doc_free(request->headers);
    doc_free(request->cookies);
    doc_free(request->query);
    doc_free(request->form);
    doc_free(request->reply_headers);
    buffer_clear(&request->body);
    buffer_clear(&request->reply);
    free(request);
}

const char *http_method(const struct http_request *request)
{
    return request->method;
}

const char *http_path(const struct http_request *request)
{
    return request->path;
}

const char *http_peer(const struct http_request *request)
{
    return request->peer;
}

const char *http_header(const struct http_request *request, const char *lower_case_name)
{
    return doc_text(request->headers, lower_case_name);
}

const char *http_cookie(const struct http_request *request, const char *name)
{
    return doc_text(request->cookies, name);
}

const struct doc *http_query(const struct http_request *request)
{
    return request->query;
}

const struct doc *http_form(struct http_request *request)
{
    if (request->form) {
        return request->form;
    }
    request->form = doc_new_map();
    const char *field = buffer_text(&request->body);
    for (int count = 0; *field && count < MAX_FORM_FIELDS; count++) {
        size_t size = strcspn(field, "&");
        size_t name_size = strcspn(field, "=&");
        size_t value_at = name_size < size ? name_size + 1 : size;
        char *name = url_decode(field, name_size, true);
        char *value = url_decode(field + value_at, size - value_at, true);
        doc_set_text(request->form, name, value);
        free(name);
        free(value);
        field += size + (field[size] == '&');
    }
    return request->form;
}

const struct buffer *http_body(const struct http_request *request)
{
    return &request->body;
}

const char *http_bearer_token(const struct http_request *request)
{
    static const char SCHEME[] = "Bearer ";
    const char *given = http_header(request, "authorization");
    return given && strncasecmp(given, SCHEME, strlen(SCHEME)) == 0 ? given + strlen(SCHEME) : NULL;
}

bool http_has_token(const struct http_request *request, const char *token)
{
    const char *given = http_bearer_token(request);
    if (!token || !*token || !given) {
        return false;
    }
    /* Hashes, so that not even the length shows in the time taken. */
    struct hash left = hash_bytes(given, strlen(given));
    struct hash right = hash_bytes(token, strlen(token));
    return sodium_memcmp(left.hex, right.hex, HASH_DIGITS) == 0;
}

void http_add_header(struct http_request *request, const char *name, const char *value)
{
    if (strpbrk(value, "\r\n")) {
        return;
    }
    struct doc *header = doc_add_map(request->reply_headers);
    doc_set_text(header, "name", name);
    doc_set_text(header, "value", value);
}

void http_reply(struct http_request *request, int status, const char *content_type,
                const void *bytes, size_t size)
{
    assert(request->status == 0 && status > 0);
    request->status = status;
    http_add_header(request, "Content-Type", content_type);
    http_add_header(request, "X-Content-Type-Options", "nosniff");
    if (size > 0) {
        buffer_add(&request->reply, bytes, size);
    }
    if (request->suspended) {
        http_server_resume(request);
    }
    if (request->handed_over) {
        http_request_release(request);
    }
}

void http_reply_json(struct http_request *request, int status, const struct doc *body)
{
    struct buffer text = {0};
    doc_write_json(body, DOC_PRETTY, &text);
    buffer_add_char(&text, '\n');
    http_reply(request, status, "application/json", text.bytes, text.size);
    buffer_clear(&text);
}

void http_reply_text(struct http_request *request, int status, const char *format, ...)
{
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(&text, format, arguments);
    va_end(arguments);
    buffer_add_char(&text, '\n');
    http_reply(request, status, "text/plain; charset=utf-8", text.bytes, text.size);
    buffer_clear(&text);
}

void http_reply_error(struct http_request *request, int status, enum error_kind kind,
                      const char *format, ...)
{
    struct buffer message = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(&message, format, arguments);
    va_end(arguments);
    struct doc *body = doc_new_map();
    struct doc *error = doc_set_map(body, "error");
    doc_set_text(error, "kind", error_kind_name(kind));
    doc_set_text(error, "message", buffer_text(&message));
    http_reply_json(request, status, body);
    doc_free(body);
    buffer_clear(&message);
}

void http_redirect(struct http_request *request, const char *location)
{
    http_add_header(request, "Location", location);
    http_reply_text(request, 303, "See %s", location);
}

int http_status_of(const struct error *error)
{
    switch (error->kind) {
    case ERROR_INPUT:
        return 400;
    case ERROR_REFUSED:
        return 401;
    case ERROR_DENIED:
        return 403;
    case ERROR_NOT_FOUND:
        return 404;
    case ERROR_MACHINE:
    case ERROR_UNREACHABLE:
        return 503;
    default:
        return 500;
    }
}
