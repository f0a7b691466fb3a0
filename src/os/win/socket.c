#include "os/socket.h"

#include "os/win/socket_common.h"

#include <mstcpip.h>

static int fail(SOCKET socket) {
    int cause = ph_win_socket_cause();
    if (socket != INVALID_SOCKET)
        closesocket(socket);
    return cause;
}

/* SO_REUSEADDR would let it take a port that is in use. Without it, Windows frees a closed port at once. */
int ph_socket_listen(ph_addr *addr, uv_os_sock_t *listener) {
    if (ph_win_port_is_taken(false, addr))
        return UV_EADDRINUSE;
    ph_addr bound = *addr;
    SOCKET socket = ph_win_socket_open(&bound, SOCK_STREAM, true);
    if (socket == INVALID_SOCKET || bind(socket, &bound.any, ph_addr_len(&bound)) || listen(socket, SOMAXCONN)) {
        int cause = fail(socket);
        return cause == UV_EACCES ? UV_EADDRINUSE : cause; /* held exclusively, or reserved for Hyper-V */
    }
    bound = ph_socket_local(socket);
    *addr = ph_addr_with_port(addr, ph_addr_port(&bound));
    *listener = socket;
    return 0;
}

int ph_socket_accept(uv_os_sock_t listener, uv_os_sock_t *socket, ph_addr *peer) {
    ph_addr from = {0};
    if ((*socket = accept(listener, &from.any, &(int){sizeof from})) == INVALID_SOCKET)
        return ph_win_socket_cause();
    SetHandleInformation((HANDLE)*socket, HANDLE_FLAG_INHERIT, 0); // NOLINT(performance-no-int-to-ptr): it is one
    ioctlsocket(*socket, FIONBIO, &(u_long){1});
    *peer = ph_addr_from(&from.any);
    return 0;
}

/* Windows answers a refusal by trying again, for two seconds in all. */
static void give_up_at_first_refusal(SOCKET socket) {
    enum { NO_RETRANSMISSIONS = 0xFE };
    struct {
        USHORT round_trip_ms;
        UCHAR retransmissions;
    } timing = {0xFFFF, NO_RETRANSMISSIONS};
    WSAIoctl(socket, _WSAIOW(IOC_VENDOR, 17) /* SIO_TCP_INITIAL_RTO */, &timing, sizeof timing, NULL, 0, &(DWORD){0},
             NULL, NULL);
}

int ph_socket_connect(const ph_addr *to, const ph_addr *from, uv_os_sock_t *connecting) {
    ph_addr target = *to;
    SOCKET socket = ph_win_socket_open(&target, SOCK_STREAM, false);
    if (socket == INVALID_SOCKET || (from && ph_addr_is_set(from) && bind(socket, &from->any, ph_addr_len(from))))
        return fail(socket);
    if (ph_addr_is_loopback(to))
        give_up_at_first_refusal(socket);
    if (connect(socket, &to->any, ph_addr_len(to)) && WSAGetLastError() != WSAEWOULDBLOCK)
        return fail(socket);
    *connecting = socket;
    return 0;
}

int ph_socket_failure(uv_os_sock_t socket) {
    int code = 0;
    if (getsockopt(socket, SOL_SOCKET, SO_ERROR, (char *)&code, &(int){sizeof code}))
        return ph_win_socket_cause();
    return uv_translate_sys_error(code);
}

/* libuv lays out its buffers as Winsock does. */
static ssize_t receive(SOCKET socket, const uv_buf_t *parts, size_t count, DWORD flags) {
    DWORD len;
    return WSARecv(socket, (WSABUF *)parts, (DWORD)count, &len, &flags, NULL, NULL) ? ph_win_socket_cause()
                                                                                    : (ssize_t)len;
}

ssize_t ph_socket_read(uv_os_sock_t socket, const uv_buf_t *parts, size_t count) {
    return receive(socket, parts, count, 0);
}

ssize_t ph_socket_peek(uv_os_sock_t socket, uint8_t *byte) {
    uv_buf_t part = uv_buf_init((char *)byte, 1);
    return receive(socket, &part, 1, MSG_PEEK);
}

ssize_t ph_socket_write(uv_os_sock_t socket, const uv_buf_t *parts, size_t count) {
    DWORD len;
    return WSASend(socket, (WSABUF *)parts, (DWORD)count, &len, 0, NULL, NULL) ? ph_win_socket_cause() : (ssize_t)len;
}

int ph_socket_end(uv_os_sock_t socket) {
    return shutdown(socket, SD_SEND) ? ph_win_socket_cause() : 0;
}

void ph_socket_close(uv_os_sock_t socket, bool reset) {
    if (reset)
        setsockopt(socket, SOL_SOCKET, SO_LINGER, (const char *)&(struct linger){1, 0}, sizeof(struct linger));
    closesocket(socket);
}

ph_addr ph_socket_local(uv_os_sock_t socket) {
    ph_addr found = {0};
    return getsockname(socket, &found.any, &(int){sizeof found}) ? (ph_addr){0} : ph_addr_from(&found.any);
}

ph_addr ph_socket_peer(uv_os_sock_t socket) {
    ph_addr found = {0};
    return getpeername(socket, &found.any, &(int){sizeof found}) ? (ph_addr){0} : ph_addr_from(&found.any);
}

void ph_socket_no_delay(uv_os_sock_t socket) {
    ph_win_socket_set(socket, IPPROTO_TCP, TCP_NODELAY, 1);
}

/* Windows has no such option, and sizes the buffer by the path itself. */
void ph_socket_limit_unsent(uv_os_sock_t socket PH_UNUSED, int bytes PH_UNUSED) {}

void ph_socket_keep_alive(uv_os_sock_t socket, int idle_s) {
    enum { BETWEEN_PROBES_MS = 5000 }; /* Windows gives up after ten */
    struct tcp_keepalive timing = {1, (ULONG)idle_s * 1000, BETWEEN_PROBES_MS};
    WSAIoctl(socket, SIO_KEEPALIVE_VALS, &timing, sizeof timing, NULL, 0, &(DWORD){0}, NULL, NULL);
}

bool ph_socket_await(uv_os_sock_t socket, int timeout_ms) {
    return WSAPoll(&(WSAPOLLFD){.fd = socket, .events = POLLRDNORM}, 1, timeout_ms) > 0;
}
