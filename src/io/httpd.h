/* An HTTP server on the loop, for sockets that a listener has accepted. */
#pragma once

#include "io/tcp.h"

typedef struct ph_httpd ph_httpd;
typedef struct ph_httpd_stream ph_httpd_stream;

/* A stream whose reader falls further behind than this is cut off. */
#define PH_HTTPD_MAX_BACKLOG_BYTES (16 << 20)

/* Valid while it is being handled. */
typedef struct {
    const char *method, *path; /* the path is unescaped, and has no query */
    ph_bytes body;
    bool too_large; /* the body is left out */
    ph_addr peer;
} ph_httpd_request;

typedef struct {
    size_t max_body_bytes;
    unsigned max_connections, max_address_connections; /* further ones are closed at once; the second may be 0 */
    unsigned idle_s;
    const char *const *headers; /* of every answer: name, value, ..., NULL; may be NULL */
    /* Must answer before it returns, in one of the two ways below. May close the server. */
    void (*handle)(void *context, ph_httpd_request *request);
    void *context;
} ph_httpd_config;

/* NULL if the process has no descriptor left. */
ph_httpd *ph_httpd_new(uv_loop_t *loop, const ph_httpd_config *config);
/* End every stream first. What has been written is sent as far as the kernel takes it. NULL is fine. */
void ph_httpd_close(ph_httpd *httpd);
/* Takes the socket. */
void ph_httpd_adopt(ph_httpd *httpd, ph_tcp *tcp, const ph_addr *peer);

/* NULL where there is none. */
const char *ph_httpd_header(const ph_httpd_request *request, const char *name);

/* Copies the body. */
void ph_httpd_respond(ph_httpd_request *request, unsigned status, const char *type, ph_bytes body);

/* Answers 200, with a body that follows bit by bit. If the client leaves first, `gone` is called, from the loop, and
 * the stream must not be used again. */
ph_httpd_stream *ph_httpd_stream_new(ph_httpd_request *request, const char *type, void (*gone)(void *context),
                                     void *context);
void ph_httpd_stream_write(ph_httpd_stream *stream, ph_bytes bytes);
/* Ends the owner's use of it. What has been written is still sent. */
void ph_httpd_stream_end(ph_httpd_stream *stream);
