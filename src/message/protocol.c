/* The choice of protocol for each large message. */
#include "base/kernel.h"
#include "message/packets.h"
#include "message/profile.h"

weft_protocol weft_protocol_assigned(const weft_request *send)
{
    const weft_profile *profile = send->lane->engine->profile;
    if (weft_tunables.protocol != WEFT_PROTOCOL_AUTO || !profile || send->flags & WEFT_REQUEST_COLLECTIVE)
        return (weft_protocol)weft_tunables.protocol;
    weft_profile_key key = {send->context->rank, send->rank, send->context->name, send->posted.pattern.tag,
                            send->buffer.bytes};
    return weft_profile_find(profile, &key);
}

enum { BYTES_PER_NANOSECOND = 16 }; /* of what a direct copy loses against the pipeline */

/* Waits for an absent peer for about the time that a direct copy would lose against the pipeline, which at most
 * doubles that loss. A peer that stayed away last time is not waited for. */
static bool patience_lasts(weft_request *request)
{
    enum { LEAST = 300, MOST = 100 * WEFT_MICROSECOND };
    if (request->flags & WEFT_REQUEST_COPIED || request->lane->in_helper || request->lane->engine->crowded)
        return false;
    int64_t now = weft_clock(), loss = (request->end - request->next) / BYTES_PER_NANOSECOND;
    if (!request->patience_until)
        request->patience_until = now + (request->link->impatient ? LEAST : weft_min(loss, MOST));
    return now < request->patience_until;
}

/* Ranks that share cores must each get another turn for every ringful. */
static bool turns_cost_more(const weft_request *request)
{
    enum { TURN_TIME = 2 * WEFT_MICROSECOND };
    const weft_lane *lane = request->lane;
    const weft_node_header *node = lane->engine->job->node.header;
    return lane->engine->crowded && request->end - request->next > lane->lap &&
           (int64_t)TURN_TIME * node->running / node->cores > lane->lap / BYTES_PER_NANOSECOND;
}

/* The pipeline is the fastest way, but needs a core at each end. Otherwise the end that has one copies directly. */
static weft_protocol choose_by_moment(weft_request *request, weft_protocol direct)
{
    weft_link *link = request->link;
    const weft_lane *lane = request->lane;
    bool alone = link->endpoint.peer == lane->engine->job->rank;
    if (!alone && !turns_cost_more(request) &&
        (request->flags & WEFT_REQUEST_PARTNER_BLOCKS || link->endpoint.transport->peer_present(&link->endpoint))) {
        link->impatient = false;
        return WEFT_PROTOCOL_PIPELINE;
    }
    return lane->polling && (alone || !patience_lasts(request)) ? direct : WEFT_PROTOCOL_AUTO;
}

weft_protocol weft_protocol_choose(weft_request *request)
{
    weft_endpoint *endpoint = &request->link->endpoint;
    bool sending = request->flags & WEFT_REQUEST_SEND;
    weft_protocol direct = sending ? WEFT_PROTOCOL_WRITE : WEFT_PROTOCOL_READ, assigned = request->protocol;
    if (assigned == WEFT_PROTOCOL_PIPELINE || (assigned == WEFT_PROTOCOL_WRITE && !sending) || !request->address ||
        request->buffer.layout || (endpoint->peer != endpoint->job->rank && !endpoint->transport->can_copy(endpoint)))
        return WEFT_PROTOCOL_PIPELINE; /* for a receiver this means only that it grants */
    if (assigned == WEFT_PROTOCOL_AUTO)
        return choose_by_moment(request, direct);
    if (assigned == WEFT_PROTOCOL_SPLIT && !sending && !(request->flags & WEFT_REQUEST_HALVED))
        return WEFT_PROTOCOL_SPLIT;
    return request->lane->polling ? direct : WEFT_PROTOCOL_AUTO;
}
