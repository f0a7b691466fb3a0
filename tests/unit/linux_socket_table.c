/* Needs a network namespace of its own, since other programs' datagrams count. */
#include "os/socket_table.h"

#include "support/test.h"

#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    bool udp;
    int server;
    ph_addr addr;
    ph_client_watch watch;
    pid_t client;
    int to_client;
} game;

static ph_port_clients clients(game *g) {
    return ph_socket_table_clients(&g->watch, g->udp, ph_addr_port(&g->addr));
}

static game serve(bool udp) {
    game g = {udp, socket(AF_INET, udp ? SOCK_DGRAM : SOCK_STREAM, 0), ph_addr_loopback(AF_INET, 0), {0}, 0, -1};
    assert_int_equal(bind(g.server, &g.addr.any, ph_addr_len(&g.addr)), 0);
    assert_true(udp || listen(g.server, 8) == 0);
    getsockname(g.server, &g.addr.any, &(socklen_t){sizeof g.addr});
    assert_int_equal(clients(&g), PH_CLIENTS_NONE);
    return g;
}

static int dial(const game *g, const char *source, bool connects) {
    ph_addr from;
    int fd = socket(AF_INET, g->udp ? SOCK_DGRAM : SOCK_STREAM, 0);
    if (!ph_addr_parse(&from, source, 0) || bind(fd, &from.any, ph_addr_len(&from)) ||
        (connects && connect(fd, &g->addr.any, ph_addr_len(&g->addr))))
        abort();
    return fd;
}

/* Another process, which stays until end_client. */
static void start_client(game *g, const char *source, bool connects) {
    int ends[2];
    char byte;
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    if (!(g->client = fork())) {
        close(g->server);
        close(ends[0]);
        dial(g, source, connects);
        _exit(write(ends[1], "", 1) != 1 || read(ends[1], &byte, 1));
    }
    close(ends[1]);
    assert_int_equal(read(g->to_client = ends[0], &byte, 1), 1);
}

static void end_client(const game *g) {
    close(g->to_client);
    waitpid(g->client, NULL, 0);
}

TEST(a_port_has_an_address_and_an_owner) {
    game g = serve(false);
    ph_addr found = ph_socket_table_find(false, ph_addr_port(&g.addr));
    assert_true(ph_addr_equal(&found, &g.addr));
    assert_int_equal(ph_socket_table_owner(false, ph_addr_port(&g.addr)), getpid());
    close(g.server);
    assert_int_equal(ph_socket_table_owner(false, ph_addr_port(&g.addr)), 0);
}

TEST(a_connection_counts_while_it_lasts_unless_it_is_ours) {
    for (int udp = 0; udp < 2; udp++) {
        game g = serve(udp);
        start_client(&g, "127.0.0.1", true);
        assert_int_equal(clients(&g), PH_CLIENTS_SOME);
        assert_int_equal(clients(&g), PH_CLIENTS_SOME);
        end_client(&g);
        int own = dial(&g, "127.0.0.1", true);
        assert_int_equal(clients(&g), PH_CLIENTS_NONE);
        close(own);
        close(g.server);
    }
}

TEST(a_visit_between_two_looks_counts_once_unless_it_is_a_guests) {
    game g = serve(false);
    for (int is_guest = 0; is_guest < 2; is_guest++) {
        start_client(&g, is_guest ? "127.9.8.7" : "127.0.0.1", true);
        end_client(&g);
        close(accept(g.server, NULL, NULL));
        assert_int_equal(clients(&g), is_guest ? PH_CLIENTS_NONE : PH_CLIENTS_SOME);
        assert_int_equal(clients(&g), PH_CLIENTS_NONE);
    }
    close(g.server);
}

static void pass_datagram(const game *g) {
    char byte;
    assert_int_equal(sendto(g->server, "", 1, 0, &g->addr.any, ph_addr_len(&g->addr)), 1);
    assert_int_equal(recv(g->server, &byte, 1, 0), 1);
}

TEST(an_unconnected_udp_socket_may_be_a_client_only_while_datagrams_flow) {
    game g = serve(true);
    pass_datagram(&g);
    assert_int_equal(clients(&g), PH_CLIENTS_NONE);
    start_client(&g, "127.0.0.1", false);
    assert_int_equal(clients(&g), PH_CLIENTS_NONE);
    pass_datagram(&g);
    assert_int_equal(clients(&g), PH_CLIENTS_MAYBE);
    end_client(&g);
    close(g.server);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_port_has_an_address_and_an_owner),
        cmocka_unit_test(a_connection_counts_while_it_lasts_unless_it_is_ours),
        cmocka_unit_test(a_visit_between_two_looks_counts_once_unless_it_is_a_guests),
        cmocka_unit_test(an_unconnected_udp_socket_may_be_a_client_only_while_datagrams_flow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
