/* Messages on a link. Each channel is a one-way stream: its number, then each message after a length of four bytes. */
#include "link/internal.h"

enum { LENGTH_BYTES = 4, MAX_OWN_MESSAGE_BYTES = 4096, KEPT_BUFFER_BYTES = 64 << 10 };

static void on_drained(void *context) {
    ph_stream *stream = context;
    ph_link *link = stream->link;
    for (size_t channel = 0; channel < PH_LINK_CHANNELS && !link->closed; channel++)
        if (link->outlets[1 + channel] == stream && link->callbacks->drained)
            link->callbacks->drained(link->context, channel);
}

static ph_stream *open_outlet(ph_link *link, uint8_t number) {
    ph_stream *stream = ph_stream_new(link, number == PH_LINK_CHANNELS ? PH_BACKGROUND : PH_URGENT);
    if (ngtcp2_conn_open_uni_stream(link->conn, &stream->id, stream)) {
        ph_stream_free(stream);
        return NULL;
    }
    stream->changed = on_drained;
    stream->context = stream;
    ph_queue_put(ph_stream_output(stream), &number, 1);
    ph_stream_wrote(stream);
    return stream;
}

void ph_channel_send(ph_link *link, size_t number, ph_bytes message) {
    if (link->ending)
        return;
    if (!link->outlets[number])
        link->outlets[number] = open_outlet(link, (uint8_t)number);
    ph_stream *stream = link->outlets[number];
    if (!stream || stream->output.len + message.len > PH_LINK_MAX_BACKLOG_BYTES) {
        ph_link_fail(link, PH_LINK_BROKEN);
        return;
    }
    uint8_t length[LENGTH_BYTES];
    ph_store_be(length, sizeof length, message.len);
    ph_queue *output = ph_stream_output(stream);
    ph_queue_put(output, length, sizeof length);
    ph_queue_put(output, message.data, message.len);
    stream->wants_room |= ph_stream_unsent(stream) >= PH_LINK_LOW_WATER_BYTES;
    ph_stream_wrote(stream);
}

void ph_link_send(ph_link *link, size_t channel, ph_bytes message) {
    ph_channel_send(link, 1 + channel, message);
}

size_t ph_link_backlog(const ph_link *link, size_t channel) {
    return link->outlets[1 + channel] ? ph_stream_unsent(link->outlets[1 + channel]) : 0;
}

static bool take_number(ph_stream *stream, size_t width, size_t *number) {
    uint8_t bytes[LENGTH_BYTES];
    if (stream->input.len < width)
        return false;
    ph_queue_copy(&stream->input, bytes, width);
    ph_stream_consume(stream, width);
    *number = ph_load_be(bytes, width);
    return true;
}

/* True when inlet->message is whole. */
static bool gather(ph_inlet *inlet) {
    ph_stream *stream = inlet->stream;
    if (!inlet->in_message && !(inlet->in_message = take_number(stream, LENGTH_BYTES, &inlet->expected_bytes)))
        return false;
    if (inlet->expected_bytes > (inlet->number ? PH_LINK_MAX_MESSAGE_BYTES : MAX_OWN_MESSAGE_BYTES)) {
        ph_link_fail(inlet->link, PH_LINK_BROKEN);
        return false;
    }
    size_t len = PH_MIN(stream->input.len, inlet->expected_bytes - inlet->message.len);
    ph_queue_copy(&stream->input, ph_buf_reserve(&inlet->message, len), len);
    ph_stream_consume(stream, len);
    inlet->message.len += len;
    inlet->in_message = inlet->message.len < inlet->expected_bytes;
    return !inlet->in_message;
}

static void on_input(void *context) {
    ph_inlet *inlet = context;
    ph_link *link = inlet->link;
    size_t number;
    if (inlet->number < 0 && take_number(inlet->stream, 1, &number))
        inlet->number = (int)number;
    if (inlet->number < 0 || (inlet->number && !link->ready))
        return;
    while (!link->closed && gather(inlet)) {
        if (inlet->number == 0)
            ph_link_on_own_message(link, ph_buf_bytes(&inlet->message));
        else if (inlet->number <= PH_LINK_CHANNELS)
            link->callbacks->message(link->context, (size_t)inlet->number - 1, ph_buf_bytes(&inlet->message));
        inlet->message.len = 0;
        if (inlet->message.capacity > KEPT_BUFFER_BYTES)
            ph_buf_free(&inlet->message);
    }
}

void ph_channel_accept(ph_link *link, ph_stream *stream) {
    /* The two lowest bits of an id are its kind. ngtcp2 grants a stream anew only if one was reset unseen. */
    size_t index = (size_t)stream->id >> 2;
    if (index >= PH_WIRE_CHANNELS) {
        ph_link_fail(link, PH_LINK_BROKEN);
        return;
    }
    link->inlets[index] = (ph_inlet){.link = link, .stream = stream, .number = -1};
    ph_stream_attach(stream, on_input, &link->inlets[index]);
}
