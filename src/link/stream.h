/* A byte stream in both directions inside a link, with half-close, reset and back-pressure. Its buffers are open to
 * its user, so that bytes go between them and a socket with no copy between. */
#pragma once

#include "base/queue.h"

typedef struct ph_stream ph_stream;

/* `changed` is called, from the loop, when there may be input, room to write, or an end. It may close the stream. */
void ph_stream_attach(ph_stream *stream, void (*changed)(void *context), void *context);
/* Gives the stream up. If both directions have ended, what was written is still delivered; otherwise it is reset. */
void ph_stream_close(ph_stream *stream);

const ph_queue *ph_stream_input(const ph_stream *stream);
/* Drops input, and so lets the peer send more. */
void ph_stream_consume(ph_stream *stream, size_t len);
/* The peer has finished, and all its input is consumed. */
bool ph_stream_input_ended(const ph_stream *stream);
/* The peer has given the stream up. Input that came before may still be read. */
bool ph_stream_is_reset(const ph_stream *stream);

/* How much to write now. After 0, `changed` says when there is room again. */
size_t ph_stream_room(ph_stream *stream);
/* Append to this, then call ph_stream_wrote. */
ph_queue *ph_stream_output(ph_stream *stream);
void ph_stream_wrote(ph_stream *stream);
/* No more output follows. */
void ph_stream_finish(ph_stream *stream);
