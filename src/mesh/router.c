/* Takes a frame from a carrier through negotiation and its kind's policy to the handlers. */
#include "base/log.h"
#include "mesh/internal.h"

static void nack(ph_peer *peer, const ph_frame *frame, uint16_t code, const char *detail) {
    bool expected = code == PH_REJECT_UNSUPPORTED_KIND || !peer->mesh->style.stock_peers;
    if (!expected || frame->kind == PH_KIND_NACK || frame->flags & PH_FLAG_RESPONSE || !ph_peer_may_be_answered(peer))
        return;
    ph_buf out = {0};
    ph_put_nack(&out, &(ph_nack){.kind = frame->kind,
                                 .code = code,
                                 .correlation = frame->correlation,
                                 .detail = ph_text_bytes(detail)});
    ph_frame_stamp(out.data, PH_FLAG_RESPONSE, frame->correlation);
    ph_peer_send_frame(peer, ph_buf_bytes(&out), false);
    ph_buf_free(&out);
}

static void announce(ph_peer *peer) {
    ph_mesh *mesh = peer->mesh;
    peer->up = true;
    for (size_t i = 0, count = mesh->watch_count; i < PH_MIN(count, mesh->watch_count); i++)
        if (mesh->watches[i].observer && mesh->watches[i].observer->up)
            mesh->watches[i].observer->up(mesh->watches[i].context, peer);
}

static bool is_admitted(const ph_peer *peer) {
    const ph_mesh_config *config = &peer->mesh->config;
    return !config->admits || config->admits(config->context, peer->key);
}

void ph_router_greet(ph_peer *peer) {
    ph_mesh *mesh = peer->mesh;
    if (mesh->style.stock_peers && !is_admitted(peer)) {
        ph_peer_expel(peer);
        return;
    }
    ph_peer_send_frame(peer, ph_buf_bytes(&mesh->hello), false);
    if (peer->asked_to_join)
        ph_membership_join(peer);
    if (mesh->style.stock_peers)
        announce(peer);
}

static bool has_room_for(const ph_peer *peer) {
    size_t members = 1;
    for (const ph_peer *other = peer->mesh->peers; other; other = other->next)
        members += other != peer && other->greeted && !other->expelled;
    return peer->mesh->style.stock_peers || members < peer->mesh->style.max_members;
}

/* In a room, the peer is up once each has the other's Hello, so that nothing we send can overtake ours. */
static void negotiated(ph_peer *peer, bool features_changed) {
    if (peer->mesh->style.stock_peers ? features_changed : !peer->up && peer->greeted && peer->acked)
        announce(peer);
}

static void on_hello(void *context, ph_peer *peer, const ph_message *message) {
    ph_mesh *mesh = context;
    if (!ph_peer_may_be_answered(peer))
        return;
    ph_verdict verdict = ph_hello_judge(&mesh->profile, ph_as_hello(message), &peer->id, peer->key);
    if (verdict.role != PH_SESSION_REFUSED && !is_admitted(peer))
        verdict = ph_verdict_refusal(PH_REJECT_NOT_AUTHORISED, "banned");
    else if (verdict.role != PH_SESSION_REFUSED && !has_room_for(peer))
        verdict = ph_verdict_refusal(PH_REJECT_UNAVAILABLE, "the room is full");
    ph_buf out = {0};
    ph_verdict_write(&out, &mesh->profile, &verdict);
    ph_peer_send_frame(peer, ph_buf_bytes(&out), false);
    ph_buf_free(&out);
    if (verdict.role == PH_SESSION_REFUSED) {
        ph_log("mesh: refused a peer: %s", verdict.detail);
        ph_peer_expel(peer);
        return;
    }
    bool first = !peer->greeted && !peer->acked;
    if (first)
        peer->features = verdict.features;
    peer->greeted = true;
    negotiated(peer, first);
}

static void on_hello_ack(void *context, ph_peer *peer, const ph_message *message) {
    ph_mesh *mesh = context;
    const ph_hello_ack *ack = ph_as_hello_ack(message);
    if (peer->acked) {
        nack(peer, &message->frame, PH_REJECT_UNSOLICITED_RESPONSE, "no Hello is open");
    } else if (ack->role == PH_SESSION_REFUSED) {
        ph_log("mesh: a peer refused us with code %u", ack->code);
        ph_peer_expel(peer);
    } else {
        bool first = !peer->greeted;
        if (first)
            peer->features = ph_features_common(mesh->profile.features, ack->features);
        peer->acked = true;
        negotiated(peer, first);
    }
}

static void on_nack(void *context PH_UNUSED, ph_peer *peer PH_UNUSED, const ph_message *message) {
    ph_log("mesh: a peer did not take kind %u: code %u", ph_as_nack(message)->kind, ph_as_nack(message)->code);
}

static const ph_handler negotiation_handlers[] = {
    {&ph_kind_hello, on_hello}, {&ph_kind_hello_ack, on_hello_ack}, {&ph_kind_nack, on_nack}, {0}};

static const ph_handler *find_in(const ph_handler *handlers, uint16_t kind) {
    for (; handlers && handlers->kind; handlers++)
        if (handlers->kind->number == kind)
            return handlers;
    return NULL;
}

static const ph_handler *observed_by(const ph_watch *watch, uint16_t kind) {
    return watch->observer ? find_in(watch->observer->handlers, kind) : NULL;
}

static const ph_handler *first_observed(const ph_peer *peer, uint16_t kind) {
    if (kind >= PH_FIRST_OWN_KIND && !ph_peer_has_feature(peer, kind & 0xff00))
        return NULL;
    const ph_handler *handler = NULL;
    for (size_t i = 0; !handler && i < peer->mesh->watch_count; i++)
        handler = observed_by(&peer->mesh->watches[i], kind);
    return handler;
}

/* The only role in our sessions is membership: the gateway has no authority. A peer that we asked to join answers with
 * an update before it is a member. */
static bool is_allowed(const ph_peer *peer, const ph_message *message) {
    if (message->kind->policy == PH_POLICY_SELF)
        return ph_message_is_from(message, &peer->id);
    return message->kind->policy != PH_POLICY_ROLE || peer->asked_to_join || ph_peer_is_member(peer);
}

static void deliver(ph_peer *peer, const ph_message *message) {
    ph_mesh *mesh = peer->mesh;
    /* Bulk can overtake the answer to our Hello, and shows just as well that the peer has it. */
    if (!peer->up)
        announce(peer);
    for (size_t i = 0; i < mesh->watch_count && !peer->expelled; i++) {
        const ph_handler *handler = observed_by(&mesh->watches[i], message->frame.kind);
        if (handler)
            handler->handle(mesh->watches[i].context, peer, message);
    }
}

static void route(ph_peer *peer, const ph_frame *frame) {
    ph_mesh *mesh = peer->mesh;
    const ph_handler *own = find_in(negotiation_handlers, frame->kind);
    if (!own && !peer->greeted && !mesh->style.stock_peers) {
        nack(peer, frame, PH_REJECT_NOT_AUTHORISED, "Hello comes first");
        return;
    }
    if (!own)
        own = find_in(ph_membership_handlers, frame->kind);
    const ph_handler *handler = own ? own : first_observed(peer, frame->kind);
    ph_message message;
    if (!handler) {
        if (!ph_kind_find(ph_nodera_kinds, frame->kind))
            nack(peer, frame, PH_REJECT_UNSUPPORTED_KIND, "unknown kind");
    } else if (!ph_message_decode(&message, handler->kind, frame)) {
        nack(peer, frame, PH_REJECT_MALFORMED_BODY, "malformed body");
    } else {
        if (!is_allowed(peer, &message))
            nack(peer, frame, PH_REJECT_NOT_AUTHORISED, "not this sender's to send");
        else if (own)
            own->handle(mesh, peer, &message);
        else
            deliver(peer, &message);
        ph_message_free(&message);
    }
}

void ph_mesh_receive(ph_peer *peer, ph_bytes bytes, uint64_t now_ms) {
    if (peer->expelled)
        return;
    peer->mesh->now_ms = now_ms;
    ph_frame frame;
    ph_frame_verdict verdict = ph_frame_parse(&frame, bytes);
    if (verdict == PH_FRAME_OK)
        route(peer, &frame);
    else if (verdict == PH_FRAME_BAD_EPOCH)
        nack(peer, &frame, PH_REJECT_UNSUPPORTED_EPOCH, "another wire epoch");
    else if (verdict == PH_FRAME_BAD_LENGTH)
        nack(peer, &frame, PH_REJECT_MALFORMED_BODY, "wrong length");
}
