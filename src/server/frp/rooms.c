#include "server/frp/rooms.h"

#include "base/text.h"
#include "server/address_counts.h"

#include <sodium.h>
#include <stdio.h>

enum { MAX_PREFIX_BYTES = PH_FRP_ROOM_ID_BYTES - 8, MAX_TTL_S = 7 * 86400 };

typedef struct {
    char id[PH_FRP_ROOM_ID_BYTES];
    ph_addr creator, host, guest;
    uint64_t created_s, expires_s;
} room;

struct ph_frp_rooms {
    ph_server_limits limits;
    ph_map by_id;
    ph_address_counts creators;
};

static void remove_room(ph_frp_rooms *rooms, room *r) {
    ph_address_counts_add(&rooms->creators, &r->creator, -1);
    free(ph_map_remove(&rooms->by_id, r->id));
}

static room *find(ph_frp_rooms *rooms, const char *id, size_t id_len, uint64_t now_s) {
    char key[PH_FRP_ROOM_ID_BYTES] = {0};
    if (id_len >= sizeof key)
        return NULL;
    room *r = ph_map_get(&rooms->by_id, memcpy(key, id, id_len));
    if (!r || now_s < r->expires_s)
        return r;
    remove_room(rooms, r);
    return NULL;
}

static json_t *addr_json(const ph_addr *addr) {
    char text[PH_ADDR_TEXT_BYTES];
    return ph_addr_is_set(addr) ? json_string(ph_addr_text(text, addr)) : json_null();
}

static json_t *summary_json(const room *r) {
    return json_pack("{ss so}", "room_id", r->id, "host_addr", addr_json(&r->host));
}

static bool read_addr(const json_t *request, ph_addr *addr) {
    const char *text = json_string_value(json_object_get(request, "addr"));
    return text && ph_addr_parse(addr, text, 0) && ph_addr_port(addr);
}

/* It has to fit in a URL's path and in the relay's first line. */
static bool is_prefix(const char *text) {
    if (!text || strlen(text) > MAX_PREFIX_BYTES)
        return false;
    for (const char *c = text; *c; c++)
        if ((uint8_t)*c <= ' ' || strchr("/?#%\x7f", *c))
            return false;
    return true;
}

static unsigned create(ph_frp_rooms *rooms, const json_t *request, const ph_addr *from, uint64_t now_s,
                       json_t **reply) {
    const char *prefix = json_string_value(json_object_get(request, "prefix"));
    const json_t *ttl = json_object_get(request, "ttl");
    room made = {.creator = *from, .created_s = now_s};
    if (!is_prefix(prefix) || !json_is_integer(ttl) || json_integer_value(ttl) < 0 || !read_addr(request, &made.host))
        return 422;
    if ((rooms->limits.rooms && rooms->by_id.count >= rooms->limits.rooms) ||
        (rooms->limits.address_rooms && ph_address_counts_get(&rooms->creators, from) >= rooms->limits.address_rooms))
        return 429;
    made.expires_s = now_s + PH_MIN((uint64_t)json_integer_value(ttl), MAX_TTL_S);
    do
        snprintf(made.id, sizeof made.id, "%s-%06x", prefix, randombytes_random() & 0xffffff);
    while (ph_map_get(&rooms->by_id, made.id));
    ph_map_add(&rooms->by_id, ph_memdup(&made, sizeof made));
    ph_address_counts_add(&rooms->creators, from, 1);
    *reply = summary_json(&made);
    return 200;
}

static unsigned serve_room(ph_frp_rooms *rooms, const char *method, const char *rest, const json_t *request,
                           uint64_t now_s, json_t **reply) {
    size_t id_len = strcspn(rest, "/");
    room *r = find(rooms, rest, id_len, now_s);
    ph_addr guest;
    if (!r || (rest[id_len] && strcmp(rest + id_len, "/join") != 0))
        return 404;
    if (rest[id_len] && strcmp(method, "POST") == 0) {
        if (!read_addr(request, &guest))
            return 422;
        r->guest = guest;
        *reply = summary_json(r);
        return 200;
    }
    if (!rest[id_len] && strcmp(method, "DELETE") == 0) {
        remove_room(rooms, r);
        return 204;
    }
    if (rest[id_len] || strcmp(method, "GET") != 0)
        return 405;
    *reply = summary_json(r);
    json_object_update_new(*reply, json_pack("{so sI sI}", "guest_addr", addr_json(&r->guest), "created_at",
                                             (json_int_t)r->created_s, "expires_at", (json_int_t)r->expires_s));
    return 200;
}

unsigned ph_frp_rooms_serve(ph_frp_rooms *rooms, const char *method, const char *path, ph_bytes body,
                            const ph_addr *from, uint64_t now_s, json_t **reply) {
    const char *rest = path + strlen("/room/");
    json_t *request = body.len ? json_loadb((const char *)body.data, body.len, 0, NULL) : NULL;
    *reply = NULL;
    unsigned status = strcmp(rest, "create") == 0 && strcmp(method, "POST") == 0
                          ? create(rooms, request, from, now_s, reply)
                          : serve_room(rooms, method, rest, request, now_s, reply);
    json_decref(request);
    return status;
}

bool ph_frp_rooms_has(ph_frp_rooms *rooms, const char *id, uint64_t now_s) {
    return find(rooms, id, strlen(id), now_s) != NULL;
}

void ph_frp_rooms_prune(ph_frp_rooms *rooms, uint64_t now_s) {
    room *r;
    for (size_t cursor = 0; (r = ph_map_next(&rooms->by_id, &cursor));) {
        if (now_s >= r->expires_s) {
            remove_room(rooms, r);
            cursor--;
        }
    }
}

size_t ph_frp_rooms_count(const ph_frp_rooms *rooms) {
    return rooms->by_id.count;
}

ph_frp_rooms *ph_frp_rooms_new(const ph_server_limits *limits) {
    ph_frp_rooms *rooms = ph_alloc(sizeof *rooms);
    *rooms = (ph_frp_rooms){*limits, PH_MAP(room, id), ph_address_counts_make()};
    return rooms;
}

void ph_frp_rooms_free(ph_frp_rooms *rooms) {
    if (!rooms)
        return;
    ph_frp_rooms_prune(rooms, UINT64_MAX);
    ph_map_free(&rooms->by_id);
    ph_address_counts_free(&rooms->creators);
    free(rooms);
}
