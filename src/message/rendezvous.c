/* Large messages. Once the two requests know each other, the receiver may read a part itself, and grants the rest to
 * the sender, which writes it directly or streams it through the ring. Each end asks weft_protocol_choose() before
 * every piece, so a transfer changes its way when the other end arrives, leaves, or refuses a direct copy. */
#include "message/packets.h"

/* A direct copy returns to polling after so many bytes. */
enum { DIRECT_PIECE = 1 << 20 };

static bool is_send(const weft_request *request) { return request->flags & WEFT_REQUEST_SEND; }

/* Copies the next piece of REQUEST's part. Returns its length, or 0 if the kernel refused. */
static int64_t copy_directly(weft_request *request)
{
    weft_endpoint *endpoint = &request->link->endpoint;
    int64_t length = weft_min(request->end - request->next, DIRECT_PIECE);
    struct iovec local = {request->buffer.base + request->next, (size_t)length};
    struct iovec remote = {(char *)request->address + request->next, (size_t)length};
    if (endpoint->peer == endpoint->job->rank)
        memmove((is_send(request) ? remote : local).iov_base, (is_send(request) ? local : remote).iov_base,
                (size_t)length);
    else if (!endpoint->transport->copy(endpoint, is_send(request), &local, 1, &remote, 1))
        return 0;
    if (!(request->flags & WEFT_REQUEST_COPIED) && request->protocol != WEFT_PROTOCOL_SPLIT)
        ++*(is_send(request) ? &request->lane->counters.written_transfers : &request->lane->counters.read_transfers);
    request->flags |= WEFT_REQUEST_COPIED;
    request->next += length;
    request->link->impatient = !endpoint->transport->peer_present(endpoint);
    return length;
}

/* The sender's part */

static bool advance_send(weft_task *task)
{
    weft_request *send = WEFT_CONTAINER(task, weft_request, task);
    weft_protocol protocol = weft_protocol_choose(send);
    if (protocol == WEFT_PROTOCOL_AUTO)
        return false;
    if (protocol == WEFT_PROTOCOL_PIPELINE) {
        send->lane->counters.pipelined_transfers++;
        weft_task_stop(send->lane, task);
        weft_link_stream(send->link, send);
        return true;
    }
    int64_t length = copy_directly(send);
    if (length) {
        if (send->next == send->end)
            weft_task_stop(send->lane, task);
        weft_link_settle(send->link, send->partner, length);
        weft_request_settle(send, length);
    }
    return true;
}

static void begin_sending(weft_request *send, uint32_t receiver, uint64_t address, int64_t start, int64_t end)
{
    static const weft_task_class sending = {.advance = advance_send};
    send->partner = receiver;
    send->address = address;
    send->next = start;
    send->end = end;
    send->patience_until = 0;
    weft_task_start(send->lane, &send->task, &sending);
}

/* A claim leaves the copying to the sender. If the sender is about to compute while the receiver waits, an offer is
 * better, since the receiver can then read. */
static bool should_claim(const weft_request *send)
{
    const weft_endpoint *endpoint = &send->link->endpoint;
    if (send->protocol != WEFT_PROTOCOL_AUTO)
        return send->protocol == WEFT_PROTOCOL_PIPELINE || send->protocol == WEFT_PROTOCOL_WRITE;
    return send->flags & WEFT_REQUEST_BLOCKING || send->buffer.layout || !endpoint->transport->peer_present(endpoint);
}

void weft_rendezvous_send(weft_request *send, const weft_advert *advert)
{
    weft_packet packet = {.envelope = weft_send_envelope(send), .words = {[WORD_BYTES] = (uint64_t)send->buffer.bytes}};
    send->lane->counters.rendezvous_sends++;
    if (advert && send->buffer.bytes && should_claim(send)) {
        send->remaining = weft_min(send->buffer.bytes, advert->capacity);
        packet.kind = WEFT_PACKET_CLAIM;
        packet.words[WORD_REQUESTS] = packet_requests(send->number, advert->request);
        begin_sending(send, advert->request, advert->address, 0, send->remaining);
    } else {
        send->remaining = send->buffer.bytes + 1;
        send->next = send->end = 0;
        packet.kind = WEFT_PACKET_OFFER;
        packet.flags = send->protocol | (send->flags & WEFT_REQUEST_BLOCKING ? FLAG_BLOCKING : 0);
        packet.words[WORD_REQUESTS] = send->number;
        packet.words[WORD_ADDRESS] = weft_buffer_address(&send->buffer);
        weft_request_expect_answer(send);
    }
    weft_link_send(send->link, &packet);
}

bool weft_on_grant(weft_link *link, const weft_packet *packet, const char *payload)
{
    (void)payload;
    weft_request *send = weft_request_find(link->lane, packet_sender(packet));
    int64_t start = (int64_t)packet->words[WORD_START], end = (int64_t)packet->words[WORD_END];
    if (send->next < send->end) /* a second grant, from a receiver that failed to read its half, waits its turn */
        return false;
    send->remaining -= (int64_t)packet->words[WORD_AMOUNT];
    begin_sending(send, packet_receiver(packet), packet->words[WORD_ADDRESS], start, end);
    return true;
}

bool weft_on_settle(weft_link *link, const weft_packet *packet, const char *payload)
{
    (void)payload;
    weft_request_settle(weft_request_find(link->lane, packet_sender(packet)), (int64_t)packet->words[WORD_AMOUNT]);
    return true;
}

/* The receiver's part */

/* Leaves the end of RECEIVE's part, from START, to the sender. */
static void grant(weft_request *receive, int64_t start)
{
    weft_packet packet = {.kind = WEFT_PACKET_GRANT};
    packet.words[WORD_REQUESTS] = packet_requests(receive->partner, receive->number);
    packet.words[WORD_ADDRESS] = weft_buffer_address(&receive->buffer);
    packet.words[WORD_START] = (uint64_t)start;
    packet.words[WORD_END] = (uint64_t)receive->end;
    receive->owed -= receive->end - start;
    receive->end = start;
    if (receive->next == receive->end) {
        packet.words[WORD_AMOUNT] = (uint64_t)receive->owed;
        receive->owed = 0;
    }
    weft_request_expect_answer(receive);
    weft_link_send(receive->link, &packet);
}

static void finish_own_part(weft_request *receive)
{
    if (weft_task_running(&receive->task))
        weft_task_stop(receive->lane, &receive->task);
    if (receive->owed)
        weft_link_settle(receive->link, receive->partner, receive->owed);
    weft_request_settle(receive, 1);
}

static bool advance_receive(weft_task *task)
{
    weft_request *receive = WEFT_CONTAINER(task, weft_request, task);
    weft_protocol protocol = weft_protocol_choose(receive);
    if (protocol == WEFT_PROTOCOL_AUTO)
        return false;
    if (protocol == WEFT_PROTOCOL_READ) {
        receive->remaining -= copy_directly(receive);
    } else if (protocol == WEFT_PROTOCOL_SPLIT) {
        receive->lane->counters.split_transfers++;
        receive->flags |= WEFT_REQUEST_HALVED;
        grant(receive, receive->end / 2 / WEFT_LINE * WEFT_LINE);
    } else {
        grant(receive, receive->next);
    }
    if (receive->next == receive->end)
        finish_own_part(receive);
    return true;
}

void weft_rendezvous_accept(weft_request *receive, uint32_t sender, uint64_t address, uint32_t flags)
{
    static const weft_task_class receiving = {.advance = advance_receive};
    receive->partner = sender;
    receive->address = address;
    receive->protocol = flags & FLAG_PROTOCOL;
    receive->next = 0;
    receive->end = receive->status.bytes;
    receive->remaining = receive->status.bytes + 1; /* the one is for this end's part */
    receive->owed = receive->message_bytes + 1;
    receive->patience_until = 0;
    if (flags & FLAG_BLOCKING)
        receive->flags |= WEFT_REQUEST_PARTNER_BLOCKS;
    if (receive->end == 0) {
        finish_own_part(receive);
        return;
    }
    weft_task_start(receive->lane, &receive->task, &receiving);
    advance_receive(&receive->task);
}

bool weft_on_claim(weft_link *link, const weft_packet *packet, const char *payload)
{
    (void)payload;
    weft_request *receive = weft_request_find(link->lane, packet_receiver(packet));
    link->envelopes_seen++;
    weft_matcher_withdraw(&link->lane->matcher, &receive->posted);
    weft_speculation_learn(receive, WEFT_PACKET_CLAIM);
    weft_receive_match(receive, link, &packet->envelope, (int64_t)packet->words[WORD_BYTES]);
    receive->remaining = receive->status.bytes;
    weft_request_expect_answer(receive);
    return true;
}

bool weft_on_data(weft_link *link, const weft_packet *packet, const char *payload)
{
    weft_request *receive = weft_request_find(link->lane, packet_receiver(packet));
    weft_unpack(&receive->buffer, (int64_t)packet->words[WORD_START], packet->length, payload);
    weft_request_settle(receive, packet->length);
    return true;
}
