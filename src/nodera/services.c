#include "nodera/services.h"

#include "base/text.h"
#include "directory/server_name.h"
#include "nodera/nodera_home.h"
#include "os/file.h"

#include <stdio.h>
#include <strings.h>

enum { MAX_FILE_BYTES = 64 << 10 };

bool ph_service_addr_equal(const ph_service_addr *a, const ph_service_addr *b) {
    return a->port == b->port && strcasecmp(a->host, b->host) == 0;
}

void ph_service_list_add(ph_service_list *list, const ph_service_addr *addr) {
    for (size_t i = 0; i < list->count; i++)
        if (ph_service_addr_equal(&list->items[i], addr))
            return;
    if (list->count < PH_MAX_SERVICES)
        list->items[list->count++] = *addr;
}

/* Takes the text up to one of the separators, or all of it, from the front. NULL once there is none left. */
static char *take_part(char **rest, const char *separators) {
    char *part = *rest, *end = part ? strpbrk(part, separators) : NULL;
    *rest = end ? end + 1 : NULL;
    if (end)
        *end = '\0';
    return part;
}

size_t ph_service_list_parse(ph_service_list *list, ph_bytes text, uint16_t default_port) {
    char *copy = ph_memdup(text.data, text.len);
    size_t faults = 0;
    for (char *rest = copy, *item; (item = take_part(&rest, ","));) {
        ph_service_addr addr;
        if (ph_service_addr_parse(&addr, ph_text_bytes(item), default_port))
            ph_service_list_add(list, &addr);
        else
            faults += *ph_text_trim(item) != '\0';
    }
    free(copy);
    return faults;
}

void ph_services_parse(ph_services *services, ph_bytes file) {
    char *copy = ph_memdup(file.data, file.len), *rest = copy;
    if (strncmp(rest, "\xef\xbb\xbf", 3) == 0)
        rest += 3;
    for (char *line; (line = take_part(&rest, "\r\n"));) {
        char *value = ph_text_trim(take_part(&line, "#"));
        const char *word = take_part(&value, " \t");
        if (value && strcasecmp(word, "tracker") == 0)
            ph_service_list_parse(&services->trackers, ph_text_bytes(value), PH_TRACKER_PORT);
        else if (value && strcasecmp(word, "rendezvous") == 0)
            ph_service_list_parse(&services->rendezvous, ph_text_bytes(value), PH_RENDEZVOUS_PORT);
    }
    free(copy);
}

static void find_list(ph_service_list *list, const char *variable, const ph_service_list *from_file, const char *server,
                      const char *packaged, uint16_t port) {
    ph_server_name name;
    if (!list->count)
        ph_service_list_parse(list, ph_text_bytes(ph_nodera_variable(variable, "")), port);
    if (!list->count)
        *list = *from_file;
    if (!list->count && ph_nodera_switch("DEV", false))
        ph_service_list_parse(list, ph_text_bytes("127.0.0.1"), port);
    if (!list->count && server && *server && ph_server_name_split(&name, server)) {
        ph_service_addr own = {.port = port};
        snprintf(own.host, sizeof own.host, "%s", name.host);
        ph_service_list_add(list, &own);
    }
    if (!list->count)
        ph_service_list_parse(list, ph_text_bytes(packaged), port);
}

void ph_services_find(ph_services *services, const char *trackers, const char *server) {
    ph_services listed = {0};
    ph_buf file = {0};
    char *path = ph_nodera_path("SERVICES_FILE", false, "nodera-services.list");
    if (ph_file_read(path, MAX_FILE_BYTES, &file, NULL) == 0)
        ph_services_parse(&listed, ph_buf_bytes(&file));
    free(path);
    ph_buf_free(&file);
    *services = (ph_services){0};
    ph_service_list_parse(&services->trackers, ph_text_bytes(trackers ? trackers : ""), PH_TRACKER_PORT);
    find_list(&services->trackers, "TRACKER_ENDPOINTS", &listed.trackers, server, PORTHOLE_TRACKERS, PH_TRACKER_PORT);
    find_list(&services->rendezvous, "RENDEZVOUS_ENDPOINTS", &listed.rendezvous, server, PORTHOLE_RENDEZVOUS,
              PH_RENDEZVOUS_PORT);
}
