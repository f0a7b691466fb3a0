#include "server/tracker/peer.h"

enum { SEEDS = 1, SOURCE_IS_ROUTE = 2 };

bool ph_tracked_fits(const ph_announce *announce) {
    bool fits = announce->routes.count <= PH_TRACKED_MAX_ROUTES &&
                announce->holdings.count <= PH_TRACKED_MAX_HOLDINGS && announce->name.len <= PH_TRACKED_MAX_NAME_BYTES;
    for (size_t i = 0; i < announce->routes.count; i++)
        fits &= announce->routes.items[i].route.len <= PH_TRACKED_MAX_ROUTE_BYTES;
    for (size_t i = 0; i < announce->holdings.count; i++)
        fits &= announce->holdings.items[i].root.len <= PH_MAX_WORLD_ID_BYTES;
    return fits;
}

static bool holds_any(ph_bytes bitmap) {
    while (bitmap.len && bitmap.data[bitmap.len - 1] == 0)
        bitmap.len--;
    return bitmap.len > 0;
}

static void close_sized(ph_buf *out, size_t start) {
    ph_store_be(out->data + start - 2, 2, out->len - start);
}

void ph_tracked_put(ph_buf *out, const ph_announce *announce, const ph_addr *source) {
    char text[PH_ADDR_TEXT_BYTES];
    ph_peer_entry entry = {
        .peer = announce->peer, .caps = announce->caps, .bootstrap = announce->caps.roles & PH_ROLE_BOOTSTRAP};
    entry.caps.raw = (ph_bytes){0}; /* canonical bytes, which are no TLV */
    for (size_t i = 0; i < announce->routes.count && !entry.route.len; i++)
        if (ph_route_is_peer(announce->routes.items[i].route))
            entry.route = announce->routes.items[i].route;
    if (!entry.route.len && source)
        entry.route = ph_text_bytes(ph_addr_text(text, source));
    bool seeds = announce->caps.roles & (PH_ROLE_FULL_ARCHIVE | PH_ROLE_WORLD_SEEDER);
    ph_buf_put_be(out, 1, (seeds ? SEEDS : 0) | (source ? SOURCE_IS_ROUTE : 0));
    ph_buf_put_be(out, 2, announce->reliability_bps);
    ph_buf_put_be(out, 8, announce->players_plus_one ? announce->players_plus_one - 1 : 0);
    ph_buf_put_be(out, 2, 0);
    size_t start = out->len;
    ph_tlv_encode(out, ph_peer_entry_schema(), &entry);
    close_sized(out, start);
    ph_buf_put_be(out, 2, 0);
    start = out->len;
    for (size_t i = 0; i < announce->routes.count; i++)
        ph_buf_put_sized(out, 2, announce->routes.items[i].route);
    close_sized(out, start);
    for (size_t i = 0; i < announce->holdings.count; i++) {
        const ph_holding *holding = &announce->holdings.items[i];
        if (holds_any(holding->bitmap)) {
            ph_buf_put_sized(out, 1, holding->root);
            ph_buf_put_sized(out, 3, holding->bitmap);
        }
    }
}

ph_tracked ph_tracked_of(const ph_record *record) {
    const uint8_t *data = record->data;
    ph_bytes entry = {data + 13, ph_load_be(data + 11, 2)};
    ph_reader routes = ph_reader_of(entry.data + entry.len + 2, ph_load_be(entry.data + entry.len, 2));
    const uint8_t *rest = routes.data + routes.len;
    return (ph_tracked){data[0] & SEEDS,
                        data[0] & SOURCE_IS_ROUTE,
                        (uint32_t)ph_load_be(data + 1, 2),
                        ph_load_be(data + 3, 8),
                        entry,
                        routes,
                        ph_reader_of(rest, (size_t)(data + record->len - rest))};
}

bool ph_tracked_holding(ph_reader *holdings, ph_holding *holding) {
    if (!holdings->len)
        return false;
    holding->root = ph_read_sized(holdings, 1);
    holding->bitmap = ph_read_sized(holdings, 3);
    return true;
}
