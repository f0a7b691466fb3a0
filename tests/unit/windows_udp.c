/* Wine never reports an ICMP error on a socket, so Winsock is replaced here by one that does. */
#include "os/udp.h"
#include "support/test.h"

#include <mswsock.h>

static bool resets_are_on = true;
static LPFN_WSARECVMSG real_receive;
static const int reports[] = {WSAECONNRESET, WSAENETRESET, WSAECONNRESET};
static size_t reported, received, rounds;

static INT WSAAPI receive(SOCKET socket, WSAMSG *message, DWORD *len, WSAOVERLAPPED *overlapped,
                          LPWSAOVERLAPPED_COMPLETION_ROUTINE done) {
    if (reported == PH_COUNT(reports))
        return real_receive(socket, message, len, overlapped, done);
    WSASetLastError(reports[reported++]);
    return SOCKET_ERROR;
}

typedef int(WSAAPI *ioctl_call)(SOCKET, DWORD, void *, DWORD, void *, DWORD, DWORD *, void *, void *);

static int WSAAPI control(SOCKET socket, DWORD code, void *in, DWORD in_len, void *out, DWORD out_len, DWORD *len,
                          void *overlapped, void *done) {
    ioctl_call real = (ioctl_call)(void (*)(void))GetProcAddress(GetModuleHandleA("ws2_32"), "WSAIoctl");
    int result = real(socket, code, in, in_len, out, out_len, len, overlapped, done);
    if (code == SIO_UDP_CONNRESET)
        resets_are_on = *(BOOL *)in;
    if (code == SIO_GET_EXTENSION_FUNCTION_POINTER && memcmp(in, &(GUID)WSAID_WSARECVMSG, sizeof(GUID)) == 0) {
        real_receive = *(LPFN_WSARECVMSG *)out;
        *(LPFN_WSARECVMSG *)out = receive;
    }
    return result;
}

ioctl_call __imp_WSAIoctl = control; /* the linker takes this in place of the import */

static void on_received(void *context PH_UNUSED, ph_udp *udp PH_UNUSED, ph_udp_batch *batch) {
    assert_int_equal(batch->remote.any.sa_family, AF_INET);
    assert_int_equal(batch->len, 5);
    assert_memory_equal(batch->data, "hello", 5);
    received++;
}

static void on_round_ended(void *context PH_UNUSED, ph_udp *udp) {
    rounds++;
    ph_udp_close(udp);
}

static const ph_udp_callbacks callbacks = {on_received, on_round_ended};

TEST(a_reset_loses_no_datagram) {
    ph_udp *udp;
    assert_int_equal(ph_udp_open(uv_default_loop(), &(ph_addr){0}, 0, &callbacks, NULL, &udp, NULL), 0);
    assert_false(resets_are_on);
    ph_udp_batch two = {ph_addr_loopback(AF_INET, ph_udp_port(udp)), .data = (uint8_t *)"hellohello", 10, 5};
    assert_true(ph_udp_send(udp, &two));
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
    assert_int_equal(reported, PH_COUNT(reports));
    assert_int_equal(received, 2);
    assert_int_equal(rounds, 1);
}

TEST(one_address_of_a_taken_port_is_refused) {
    ph_udp *all, *one;
    ph_addr wildcard = {.v4.sin_family = AF_INET};
    assert_int_equal(ph_udp_open(uv_default_loop(), &wildcard, PH_UDP_ONE_FAMILY, &callbacks, NULL, &all, NULL), 0);
    ph_addr loopback = ph_addr_loopback(AF_INET, ph_udp_port(all));
    assert_int_equal(ph_udp_open(uv_default_loop(), &loopback, 0, &callbacks, NULL, &one, NULL), PH_ERR_PORT_IN_USE);
    ph_udp_close(all);
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reset_loses_no_datagram),
        cmocka_unit_test(one_address_of_a_taken_port_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
