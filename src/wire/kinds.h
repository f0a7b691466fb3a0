/* Nodera's 76 kinds: number, names, body, plane and policy. wire/message.h says what each row declares.
 * Nodera declares PeerGoodbye as SELF, but its peers report each other's departures with it, so here it is a hint. */
#pragma once

#include "wire/message.h"
#include "wire/peer.h"
#include "wire/rendezvous.h"
#include "wire/tracker.h"

#define PH_NODERA_KINDS(ROW)                                                                                           \
    ROW(1, CLIENT_HELLO, client_hello, ph_unread, INFRASTRUCTURE, PUBLIC)                                              \
    ROW(2, SERVER_HELLO, server_hello, ph_unread, INFRASTRUCTURE, PUBLIC)                                              \
    ROW(3, CHALLENGE_RESPONSE, challenge_response, ph_unread, INFRASTRUCTURE, PUBLIC)                                  \
    ROW(4, WORKER_ACTIVATION, worker_activation, ph_unread, INFRASTRUCTURE, ROLE)                                      \
    ROW(5, REGION_ASSIGNED, region_assigned, ph_consensus, CONSENSUS, ROLE)                                            \
    ROW(6, REGION_REVOKED, region_revoked, ph_consensus, CONSENSUS, ROLE)                                              \
    ROW(7, LEASE_RENEWAL, lease_renewal, ph_consensus, CONSENSUS, ROLE)                                                \
    ROW(8, SNAPSHOT_ANNOUNCE, snapshot_announce, ph_consensus, CONSENSUS, SIGNED)                                      \
    ROW(9, STREAM_CHUNK, stream_chunk, ph_consensus, CONSENSUS, SIGNED)                                                \
    ROW(10, ACTION_BATCH_MSG, action_batch_msg, ph_consensus, CONSENSUS, SIGNED)                                       \
    ROW(11, REGION_PROPOSAL, region_proposal, ph_consensus, CONSENSUS, SIGNED)                                         \
    ROW(12, VALIDATION_VOTE, validation_vote, ph_consensus, CONSENSUS, SIGNED)                                         \
    ROW(13, COMMIT_ANNOUNCE, commit_announce, ph_consensus, CONSENSUS, SIGNED)                                         \
    ROW(14, RESYNC_REQUEST, resync_request, ph_consensus, CONSENSUS, PUBLIC)                                           \
    ROW(15, HEARTBEAT, heartbeat, ph_unread, INFRASTRUCTURE, PUBLIC)                                                   \
    ROW(16, WORKER_LOAD, worker_load, ph_unread, INFRASTRUCTURE, PUBLIC)                                               \
    ROW(17, ECHO_TEST, echo_test, ph_unread, INFRASTRUCTURE, PUBLIC)                                                   \
    ROW(18, RELAY_ENVELOPE, relay_envelope, ph_unread, INFRASTRUCTURE, PUBLIC)                                         \
    ROW(19, PEER_JOIN, peer_join, ph_peer_entry, INFRASTRUCTURE, SELF)                                                 \
    ROW(20, MEMBERSHIP_UPDATE, membership_update, ph_membership_update, INFRASTRUCTURE, ROLE)                          \
    ROW(21, PEER_GOODBYE, peer_goodbye, ph_peer_goodbye, INFRASTRUCTURE, RECHECK)                                      \
    ROW(22, GATEWAY_CLAIM, gateway_claim, ph_gateway_claim, INFRASTRUCTURE, SELF)                                      \
    ROW(23, SESSION_KEEP_ALIVE, session_keep_alive, ph_keep_alive, INFRASTRUCTURE, SELF)                               \
    ROW(24, CONTENT_REQUEST, content_request, ph_content_request, INFRASTRUCTURE, PUBLIC)                              \
    ROW(25, CONTENT_CHUNK, content_chunk, ph_content_chunk, INFRASTRUCTURE, PUBLIC)                                    \
    ROW(26, CONTENT_AVAILABILITY, content_availability, ph_content_availability, INFRASTRUCTURE, SELF)                 \
    ROW(27, TRACKER_QUERY, tracker_query, ph_world_query, INFRASTRUCTURE, PUBLIC)                                      \
    ROW(28, TRACKER_RESPONSE, tracker_response, ph_tracker_response, INFRASTRUCTURE, PUBLIC)                           \
    ROW(29, INVENTORY_ADVERTISEMENT, inventory_advertisement, ph_inventory, INFRASTRUCTURE, SELF)                      \
    ROW(30, ARCHIVE_REPLICA_ASSIGNMENT, archive_replica_assignment, ph_unread, INFRASTRUCTURE, ROLE)                   \
    ROW(31, ARCHIVE_REPLICA_ACK, archive_replica_ack, ph_unread, INFRASTRUCTURE, PUBLIC)                               \
    ROW(32, EXTERNAL_DELTA, external_delta, ph_consensus, CONSENSUS, SIGNED)                                           \
    ROW(33, TRACKER_ANNOUNCE, tracker_announce, ph_tracker_announce, INFRASTRUCTURE, SIGNED)                           \
    ROW(34, TRACKER_ANNOUNCE_ACK, tracker_announce_ack, ph_announce_ack, INFRASTRUCTURE, PUBLIC)                       \
    ROW(35, RENDEZVOUS_REGISTER, rendezvous_register, ph_registration, INFRASTRUCTURE, SIGNED)                         \
    ROW(36, RENDEZVOUS_DISCOVER, rendezvous_discover, ph_discover, INFRASTRUCTURE, PUBLIC)                             \
    ROW(37, RENDEZVOUS_PEERS, rendezvous_peers, ph_discovered, INFRASTRUCTURE, PUBLIC)                                 \
    ROW(38, RELAY_RESERVE, relay_reserve, ph_relay_reserve, INFRASTRUCTURE, PUBLIC)                                    \
    ROW(39, RELAY_RESERVATION, relay_reservation, ph_relay_reservation, INFRASTRUCTURE, PUBLIC)                        \
    ROW(40, RELAY_CONNECT, relay_connect, ph_relay_connect, INFRASTRUCTURE, PUBLIC)                                    \
    ROW(41, RELAY_INCOMING, relay_incoming, ph_relay_incoming, INFRASTRUCTURE, PUBLIC)                                 \
    ROW(42, PUNCH_SYNC, punch_sync, ph_punch_sync, INFRASTRUCTURE, PUBLIC)                                             \
    ROW(43, OBSERVED_ADDRESS, observed_address, ph_observed_address, INFRASTRUCTURE, PUBLIC)                           \
    ROW(44, TRACKER_CATALOG_QUERY, tracker_catalog_query, ph_catalog_query, INFRASTRUCTURE, PUBLIC)                    \
    ROW(45, TRACKER_CATALOG_RESPONSE, tracker_catalog_response, ph_catalog, INFRASTRUCTURE, PUBLIC)                    \
    ROW(46, ENTITY_TRANSFER_PREPARE, entity_transfer_prepare, ph_consensus, CONSENSUS, SIGNED)                         \
    ROW(47, ENTITY_TRANSFER_ACCEPT, entity_transfer_accept, ph_consensus, CONSENSUS, SIGNED)                           \
    ROW(48, ENTITY_TRANSFER_COMMIT, entity_transfer_commit, ph_consensus, CONSENSUS, SIGNED)                           \
    ROW(49, TRACKER_ROUTES_QUERY, tracker_routes_query, ph_world_query, INFRASTRUCTURE, PUBLIC)                        \
    ROW(50, TRACKER_ROUTES_RESPONSE, tracker_routes_response, ph_routes_response, INFRASTRUCTURE, PUBLIC)              \
    ROW(51, WORLD_MANIFEST_QUERY, world_manifest_query, ph_world_query, INFRASTRUCTURE, PUBLIC)                        \
    ROW(52, WORLD_MANIFEST_ANSWER, world_manifest_answer, ph_manifest_answer, INFRASTRUCTURE, PUBLIC)                  \
    ROW(53, ACTION_FORWARD, action_forward, ph_consensus, CONSENSUS, SIGNED)                                           \
    ROW(54, EVENT_SYNC_QUERY, event_sync_query, ph_consensus, CONSENSUS, PUBLIC)                                       \
    ROW(55, EVENT_SYNC_ANSWER, event_sync_answer, ph_consensus, CONSENSUS, SIGNED)                                     \
    ROW(56, HALO_UPDATE, halo_update, ph_consensus, CONSENSUS, SIGNED)                                                 \
    ROW(57, GROUP_MIGRATION, group_migration, ph_consensus, CONSENSUS, ROLE)                                           \
    ROW(58, GENESIS_APPROVAL_REQUEST, genesis_approval_request, ph_consensus, CONSENSUS, PUBLIC)                       \
    ROW(59, GENESIS_APPROVAL_GRANT, genesis_approval_grant, ph_consensus, CONSENSUS, SIGNED)                           \
    ROW(60, WORLD_GRANT_GOSSIP, world_grant_gossip, ph_consensus, CONSENSUS, SIGNED)                                   \
    ROW(61, REGION_REFUSAL, region_refusal, ph_consensus, CONSENSUS, RECHECK)                                          \
    ROW(62, WORLD_OWNERSHIP_GOSSIP, world_ownership_gossip, ph_consensus, CONSENSUS, SIGNED)                           \
    ROW(63, TUNNEL_OPEN, tunnel_open, ph_tunnel_open, INFRASTRUCTURE, PUBLIC)                                          \
    ROW(64, TUNNEL_DATA, tunnel_data, ph_tunnel_data, INFRASTRUCTURE, PUBLIC)                                          \
    ROW(65, TUNNEL_CLOSE, tunnel_close, ph_tunnel_close, INFRASTRUCTURE, PUBLIC)                                       \
    ROW(66, WORLD_DELETION_GOSSIP, world_deletion_gossip, ph_consensus, CONSENSUS, SIGNED)                             \
    ROW(67, SERVICE_ANNOUNCE, service_announce, ph_service_announce, INFRASTRUCTURE, SIGNED)                           \
    ROW(68, SERVICE_ANNOUNCE_ACK, service_announce_ack, ph_service_ack, INFRASTRUCTURE, PUBLIC)                        \
    ROW(69, SERVICE_DIRECTORY_QUERY, service_directory_query, ph_directory_query, INFRASTRUCTURE, PUBLIC)              \
    ROW(70, SERVICE_DIRECTORY_RESPONSE, service_directory_response, ph_directory_response, INFRASTRUCTURE, PUBLIC)     \
    ROW(71, SERVICE_SCORE_REPORT, service_score_report, ph_service_report, INFRASTRUCTURE, SIGNED)                     \
    ROW(72, SERVICE_DRAIN_NOTICE, service_drain_notice, ph_drain_notice, INFRASTRUCTURE, SIGNED)                       \
    ROW(73, NACK, nack, ph_nack, INFRASTRUCTURE, PUBLIC)                                                               \
    ROW(74, HELLO, hello, ph_hello, INFRASTRUCTURE, PUBLIC)                                                            \
    ROW(75, HELLO_ACK, hello_ack, ph_hello_ack, INFRASTRUCTURE, PUBLIC)                                                \
    ROW(76, WORLD_REVIVAL_GOSSIP, world_revival_gossip, ph_consensus, CONSENSUS, SIGNED)

PH_KINDS(ph_nodera_kinds, PH_NODERA_KINDS);
