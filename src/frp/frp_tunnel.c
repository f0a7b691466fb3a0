#include "frp/frp_tunnel.h"

#include "io/conn.h"
#include "io/listener.h"
#include "io/timer.h"
#include "wire/cnew.h"

enum { DIAL_TRIES = 3, DIAL_GAP_MS = 500 }; /* frp-sh's */
enum { LINGER_MS = 5000 };                  /* for the game to read what is left */

typedef enum { IDLE, DIALLING, OPEN, ENDING, OVER } phase;

struct ph_frp_tunnel {
    uv_loop_t *loop;
    ph_addr address;
    ph_listener *listener; /* NULL on a host */
    ph_conn *local;
    ph_timer *redial;
    ph_cnew reader;
    ph_buf frame;
    phase phase;
    int tries;
    uint64_t connections, max_connections;
    const ph_frp_tunnel_callbacks *callbacks;
    void *context;
};

static bool send_frame(ph_frp_tunnel *tunnel, uint32_t word, ph_bytes payload) {
    tunnel->frame.len = 0;
    ph_buf_put_be(&tunnel->frame, 4, word);
    ph_buf_put(&tunnel->frame, payload.data, payload.len);
    return tunnel->callbacks->write(tunnel->context, ph_buf_bytes(&tunnel->frame));
}

static void end_ours(ph_frp_tunnel *tunnel) {
    ph_conn_finish(tunnel->local, LINGER_MS);
    tunnel->local = NULL;
    tunnel->phase = ENDING;
    send_frame(tunnel, 0, (ph_bytes){0});
    tunnel->callbacks->wants_input(tunnel->context);
}

static size_t on_local_input(void *context, ph_bytes bytes) {
    ph_frp_tunnel *tunnel = context;
    if (!send_frame(tunnel, (uint32_t)bytes.len, bytes))
        ph_conn_pause(tunnel->local);
    return bytes.len;
}

static void on_local_ready(void *context) {
    ph_frp_tunnel *tunnel = context;
    tunnel->phase = OPEN;
    tunnel->callbacks->wants_input(tunnel->context);
}

static void on_local_failed(void *context, int status PH_UNUSED) {
    ph_frp_tunnel *tunnel = context;
    if (tunnel->phase == DIALLING && ++tunnel->tries < DIAL_TRIES) {
        ph_conn_close(tunnel->local);
        tunnel->local = NULL;
        ph_timer_after(tunnel->redial, DIAL_GAP_MS);
        return;
    }
    if (tunnel->phase == DIALLING)
        tunnel->callbacks->refused(tunnel->context);
    end_ours(tunnel);
}

static const ph_conn_callbacks on_local = {
    .connected = on_local_ready, .input = on_local_input, .drained = on_local_ready, .failed = on_local_failed};

static void dial(void *context) {
    ph_frp_tunnel *tunnel = context;
    tunnel->phase = DIALLING;
    tunnel->local = ph_conn_connect(tunnel->loop, &tunnel->address, 1, NULL, &on_local, tunnel);
}

static void on_accepted(void *context, ph_tcp *tcp, const ph_addr *peer PH_UNUSED) {
    ph_frp_tunnel *tunnel = context;
    ph_listener_pause(tunnel->listener, true);
    tunnel->phase = OPEN;
    tunnel->local = ph_conn_adopt(tcp, &on_local, tunnel);
    send_frame(tunnel, PH_CNEW_OPEN_WORD, (ph_bytes){0});
}

static void end_session(ph_frp_tunnel *tunnel, bool well) {
    tunnel->phase = OVER;
    tunnel->callbacks->ended(tunnel->context, well);
}

static void take_end(ph_frp_tunnel *tunnel) {
    if (tunnel->phase == OPEN)
        end_ours(tunnel);
    tunnel->phase = IDLE;
    if (++tunnel->connections == tunnel->max_connections)
        end_session(tunnel, true);
    else
        ph_frp_tunnel_start(tunnel);
}

static bool can_take(const ph_frp_tunnel *tunnel) {
    return tunnel->phase == OPEN ? ph_conn_backlog(tunnel->local) == 0
                                 : tunnel->phase == IDLE || tunnel->phase == ENDING;
}

size_t ph_frp_tunnel_input(ph_frp_tunnel *tunnel, ph_bytes bytes) {
    ph_bytes rest = bytes, data;
    while (rest.len && can_take(tunnel)) {
        ph_cnew_event event = ph_cnew_take(&tunnel->reader, tunnel->phase == IDLE, &rest, &data);
        if (event == PH_CNEW_OPEN && !tunnel->listener) {
            tunnel->tries = 0;
            dial(tunnel);
        } else if (event == PH_CNEW_DATA && tunnel->phase == OPEN) {
            ph_conn_write(tunnel->local, data);
        } else if (event == PH_CNEW_END) {
            take_end(tunnel);
        } else if (event == PH_CNEW_TOO_LARGE || event == PH_CNEW_OPEN) {
            end_session(tunnel, false);
        }
    }
    return bytes.len - rest.len;
}

void ph_frp_tunnel_writable(ph_frp_tunnel *tunnel) {
    if (tunnel->phase == OPEN)
        ph_conn_resume(tunnel->local);
}

void ph_frp_tunnel_start(ph_frp_tunnel *tunnel) {
    if (tunnel->listener)
        ph_listener_pause(tunnel->listener, false);
}

int ph_frp_tunnel_new(uv_loop_t *loop, bool hosts, const ph_addr *address, uint64_t max_connections,
                      const ph_frp_tunnel_callbacks *callbacks, void *context, ph_frp_tunnel **made, ph_error *error) {
    ph_frp_tunnel *tunnel = ph_alloc(sizeof *tunnel);
    *tunnel = (ph_frp_tunnel){.loop = loop,
                              .address = *address,
                              .max_connections = max_connections,
                              .callbacks = callbacks,
                              .context = context};
    int status = hosts ? 0 : ph_listener_open(loop, address, on_accepted, tunnel, &tunnel->listener, error);
    if (status) {
        free(tunnel);
        return status;
    }
    if (tunnel->listener) {
        ph_listener_pause(tunnel->listener, true);
        tunnel->address = ph_listener_addr(tunnel->listener);
    }
    tunnel->redial = ph_timer_new(loop, dial, tunnel);
    *made = tunnel;
    return 0;
}

void ph_frp_tunnel_close(ph_frp_tunnel *tunnel) {
    if (!tunnel)
        return;
    ph_listener_close(tunnel->listener);
    ph_conn_finish(tunnel->local, DIAL_GAP_MS);
    ph_timer_close(tunnel->redial);
    ph_buf_free(&tunnel->frame);
    free(tunnel);
}

ph_addr ph_frp_tunnel_address(const ph_frp_tunnel *tunnel) {
    return tunnel->address;
}
