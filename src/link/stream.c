#include "link/internal.h"

enum {
    /* Unsent data only waits, so a little is enough; and less each when many streams have some. */
    UNSENT_BYTES = 256 << 10,
    CROWDED_UNSENT_BYTES = 16 << 10,
    CROWDED_LINK_BYTES = 2 << 20,
    /* Enough for 600 Mbit/s at 50 ms. A stalled reader costs this much memory. */
    MAX_WINDOW_BYTES = 4 << 20,
    LINK_WINDOW_BUDGET_BYTES = 24 << 20,
    RESET_CODE = 1,
};

ph_stream *ph_stream_new(ph_link *link, ph_urgency urgency) {
    ph_stream *stream = ph_alloc(sizeof *stream);
    *stream = (ph_stream){.link = link,
                          .urgency = urgency,
                          .window_bytes = PH_STREAM_FIRST_WINDOW_BYTES,
                          .measured_since_ns = uv_hrtime()};
    TAILQ_INSERT_TAIL(&link->streams, stream, all_entry);
    return stream;
}

void ph_stream_free(ph_stream *stream) {
    ph_link *link = stream->link;
    ph_stream_unschedule(stream);
    if (stream->stirred)
        TAILQ_REMOVE(&link->stirred, stream, stirred_entry);
    TAILQ_REMOVE(&link->streams, stream, all_entry);
    link->unsent_bytes -= ph_stream_unsent(stream);
    link->grown_window_bytes -= stream->window_bytes - PH_STREAM_FIRST_WINDOW_BYTES;
    ph_queue_free(&stream->input);
    ph_queue_free(&stream->output);
    free(stream);
}

ph_stream *ph_link_open_stream(ph_link *link) {
    ph_stream *stream = ph_stream_new(link, PH_THIN);
    if (ngtcp2_conn_open_bidi_stream(link->conn, &stream->id, stream) == 0)
        return stream;
    ph_stream_free(stream);
    return NULL;
}

void ph_stream_attach(ph_stream *stream, void (*changed)(void *context), void *context) {
    stream->changed = changed;
    stream->context = context;
    ph_stream_stir(stream);
}

void ph_stream_stir(ph_stream *stream) {
    if (stream->stirred || stream->link->closed)
        return;
    stream->stirred = true;
    TAILQ_INSERT_TAIL(&stream->link->stirred, stream, stirred_entry);
    if (!stream->link->in_turn)
        ph_hires_timer_soon(stream->link->hires_timer);
}

void ph_stream_close(ph_stream *stream) {
    stream->given_up = true;
    ph_queue_free(&stream->input);
    ph_stream_stir(stream);
}

/* What was written before giving up still goes out, as a game's last words often say why it hung up. */
static void wind_down(ph_stream *stream) {
    ngtcp2_conn *conn = stream->link->conn;
    if (stream->gone) {
        if (ngtcp2_is_bidi_stream(stream->id) && !ngtcp2_conn_is_local_stream(conn, stream->id))
            ngtcp2_conn_extend_max_streams_bidi(conn, 1);
        ph_stream_free(stream);
        return;
    }
    if (!stream->input_finished)
        ngtcp2_conn_shutdown_stream_read(conn, 0, stream->id, RESET_CODE);
    if (!stream->finishing && !stream->output.len && ngtcp2_is_bidi_stream(stream->id))
        ngtcp2_conn_shutdown_stream_write(conn, 0, stream->id, RESET_CODE);
}

void ph_stream_attend(ph_stream *stream) {
    ph_link *link = stream->link;
    if (stream->given_up) {
        wind_down(stream);
    } else if (stream->unclaimed) {
        stream->unclaimed = false;
        if (!ngtcp2_is_bidi_stream(stream->id))
            ph_channel_accept(link, stream);
        else if (link->traffic)
            link->traffic->stream(link->traffic_context, stream);
        else
            ph_stream_close(stream);
    } else if (stream->changed) {
        stream->changed(stream->context);
    }
}

const ph_queue *ph_stream_input(const ph_stream *stream) {
    return &stream->input;
}

/* Doubles the window if half of it went within two round trips, and halves it if that took very long. Returns the
 * credit to add. Each takes only a share of what is left, so stalled streams cannot starve the next. */
static size_t tune_window(ph_stream *stream) {
    ph_link *link = stream->link;
    ngtcp2_conn_info info;
    ngtcp2_conn_get_conn_info(link->conn, &info);
    uint64_t now_ns = uv_hrtime(), took_ns = now_ns - stream->measured_since_ns;
    size_t before = stream->window_bytes, spare = LINK_WINDOW_BUDGET_BYTES - link->grown_window_bytes;
    stream->measured_since_ns = now_ns;
    stream->consumed_bytes = 0;
    if (took_ns < 2 * info.smoothed_rtt + 5 * NGTCP2_MILLISECONDS)
        stream->window_bytes = PH_MIN(before + PH_MIN(before, spare / 8), MAX_WINDOW_BYTES);
    else if (took_ns > 16 * info.smoothed_rtt + NGTCP2_SECONDS)
        stream->window_bytes = PH_MAX(before / 2, PH_STREAM_FIRST_WINDOW_BYTES);
    link->grown_window_bytes += stream->window_bytes - before;
    if (stream->window_bytes >= before)
        return stream->window_bytes - before;
    stream->withheld_bytes += before - stream->window_bytes;
    return 0;
}

void ph_stream_consume(ph_stream *stream, size_t len) {
    ph_queue_consume(&stream->input, len);
    stream->consumed_bytes += len;
    size_t credit = len + (stream->consumed_bytes >= stream->window_bytes / 2 ? tune_window(stream) : 0);
    size_t withheld = PH_MIN(credit, stream->withheld_bytes);
    stream->withheld_bytes -= withheld;
    ngtcp2_conn_extend_max_stream_offset(stream->link->conn, stream->id, credit - withheld);
    if (!stream->link->in_turn)
        ph_hires_timer_soon(stream->link->hires_timer);
}

bool ph_stream_input_ended(const ph_stream *stream) {
    return stream->input_finished && !stream->input.len;
}

bool ph_stream_is_reset(const ph_stream *stream) {
    return stream->reset;
}

/* Nothing until half is free, so that writes are large. */
static size_t room_of(const ph_stream *stream) {
    size_t unsent = ph_stream_unsent(stream);
    size_t limit = stream->link->unsent_bytes < CROWDED_LINK_BYTES ? UNSENT_BYTES : CROWDED_UNSENT_BYTES;
    return stream->output_shut || unsent >= limit / 2 ? 0 : limit - unsent;
}

size_t ph_stream_room(ph_stream *stream) {
    size_t room = room_of(stream);
    stream->wants_room = !room;
    return room;
}

ph_queue *ph_stream_output(ph_stream *stream) {
    stream->link->unsent_bytes -= ph_stream_unsent(stream);
    return &stream->output;
}

void ph_stream_wrote(ph_stream *stream) {
    stream->link->unsent_bytes += ph_stream_unsent(stream);
    if (stream->urgency == PH_THIN || stream->urgency == PH_BULK)
        stream->urgency = ph_stream_unsent(stream) <= PH_THIN_BYTES ? PH_THIN : PH_BULK;
    ph_stream_schedule(stream);
    if (!stream->link->in_turn)
        ph_hires_timer_soon(stream->link->hires_timer);
}

void ph_stream_finish(ph_stream *stream) {
    stream->finishing = true;
    ph_stream_output(stream);
    ph_stream_wrote(stream);
}

void ph_stream_unschedule(ph_stream *stream) {
    if (stream->sending)
        TAILQ_REMOVE(stream->sending, stream, sending_entry);
    stream->sending = NULL;
}

void ph_stream_schedule(ph_stream *stream) {
    struct ph_stream_list *list = &stream->link->sending[stream->urgency];
    if (stream->sending == list)
        return;
    ph_stream_unschedule(stream);
    if (stream->output_shut || (!ph_stream_unsent(stream) && stream->finishing == stream->finish_sent))
        return;
    TAILQ_INSERT_TAIL(list, stream, sending_entry);
    stream->sending = list;
}

void ph_stream_on_sent(ph_stream *stream, size_t len) {
    stream->sent_bytes += len;
    stream->link->unsent_bytes -= len;
    stream->finish_sent = stream->finishing && !ph_stream_unsent(stream);
    ph_stream_unschedule(stream); /* to the back, so that streams take turns */
    ph_stream_schedule(stream);
    bool is_channel = !ngtcp2_is_bidi_stream(stream->id);
    if (stream->wants_room && (is_channel ? ph_stream_unsent(stream) < PH_LINK_LOW_WATER_BYTES : room_of(stream) > 0)) {
        stream->wants_room = false;
        ph_stream_stir(stream);
    }
}

void ph_stream_on_acknowledged(ph_stream *stream, size_t len) {
    ph_queue_consume(&stream->output, len);
    stream->sent_bytes -= len;
    stream->link->limiter.delivered_bytes += len;
    if (stream->given_up && !stream->output.len)
        ph_stream_stir(stream);
}
