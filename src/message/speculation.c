/* An early receive advertises its buffer, so that the sender can start without asking.
 *
 * A receive does so only if it names its source and is the first match for whatever it matches. Only that source's
 * messages, or a cancel, can then end it. The advertisement says how many envelopes the receiver had seen; the
 * sender drops it if one sent since could match, and otherwise at its next matching send, used or not. */
#include "message/packets.h"

enum { MISSES_ALLOWED = 3, MOST_DOUBLINGS = 8 };

static weft_record *record_of(const weft_request *receive)
{
    const weft_envelope *pattern = &receive->posted.pattern;
    uint32_t hash =
        (pattern->context * 31 + (uint32_t)pattern->source) * 0x9e3779b1U + (uint32_t)pattern->tag * 0x85ebca6bU;
    weft_record *record = &receive->lane->records[(hash >> 16) % WEFT_RECORDS];
    if (memcmp(&record->pattern, pattern, sizeof *pattern) != 0)
        *record = (weft_record){.pattern = *pattern};
    return record;
}

void weft_speculate(weft_request *receive)
{
    weft_lane *lane = receive->lane;
    if (weft_tunables.speculation == WEFT_SPECULATE_NEVER || receive->flags & WEFT_REQUEST_COLLECTIVE ||
        weft_matcher_may_overlap(&lane->matcher, &receive->posted.pattern))
        return;
    weft_record *record = record_of(receive);
    if (record->skips && weft_tunables.speculation == WEFT_SPECULATE_ADAPTIVELY) {
        record->skips--;
        lane->counters.speculation_skips++;
        receive->flags |= WEFT_REQUEST_UNADVERTISED;
        return;
    }
    receive->flags |= WEFT_REQUEST_ADVERTISED;
    receive->serial = ++lane->next_serial;
    weft_packet packet = {.kind = WEFT_PACKET_ADVERT, .envelope = receive->posted.pattern};
    packet.words[WORD_BYTES] = (uint64_t)receive->buffer.bytes;
    packet.words[WORD_REQUESTS] = packet_requests(0, receive->number);
    packet.words[WORD_ADDRESS] = weft_buffer_address(&receive->buffer);
    packet.words[WORD_SEEN] = receive->link->envelopes_seen;
    packet.words[WORD_SERIAL] = receive->serial;
    weft_link_send(receive->link, &packet);
}

void weft_speculation_learn(weft_request *receive, weft_packet_kind kind)
{
    weft_record *record = record_of(receive);
    weft_counters *counters = &receive->lane->counters;
    if (kind == WEFT_PACKET_CLAIM) {
        counters->speculation_hits++;
        record->misses = 0;
    } else if (receive->flags & WEFT_REQUEST_ADVERTISED) {
        counters->speculation_misses++;
        record->missed_eager = kind != WEFT_PACKET_OFFER;
        record->misses += record->misses < MISSES_ALLOWED + MOST_DOUBLINGS;
        if (record->misses > MISSES_ALLOWED)
            record->skips = (uint16_t)(2 << (record->misses - MISSES_ALLOWED));
    } else if (kind == WEFT_PACKET_OFFER && record->missed_eager) { /* the messages have grown */
        record->misses = record->skips = 0;
    }
}

static bool tag_matches(int pattern, int tag) { return pattern == tag || pattern == WEFT_ANY_TAG; }

static bool crossed_a_match(const weft_link *link, uint64_t seen, int tag)
{
    if (link->envelopes_sent - seen > WEFT_RECENT_TAGS)
        return true;
    for (; seen != link->envelopes_sent; seen++)
        if (tag_matches(tag, link->recent_tags[seen % WEFT_RECENT_TAGS]))
            return true;
    return false;
}

bool weft_on_advert(weft_link *link, const weft_packet *packet, const char *payload)
{
    (void)payload;
    if (link->advert_count == WEFT_ADVERTS || crossed_a_match(link, packet->words[WORD_SEEN], packet->envelope.tag))
        return true;
    link->adverts[link->advert_count++] = (weft_advert){
        .context = packet->envelope.context,
        .tag = packet->envelope.tag,
        .request = packet_receiver(packet),
        .serial = (uint32_t)packet->words[WORD_SERIAL],
        .address = packet->words[WORD_ADDRESS],
        .capacity = (int64_t)packet->words[WORD_BYTES],
    };
    link->obstacles |= WEFT_ADVERTISED;
    return true;
}

static void drop_advert(weft_link *link, int position)
{
    link->adverts[position] = link->adverts[--link->advert_count];
    if (!link->advert_count)
        link->obstacles &= ~WEFT_ADVERTISED;
}

bool weft_advert_take(weft_link *link, const weft_envelope *envelope, weft_advert *advert)
{
    for (int i = 0; i < link->advert_count; i++)
        if (link->adverts[i].context == envelope->context && tag_matches(link->adverts[i].tag, envelope->tag)) {
            *advert = link->adverts[i];
            drop_advert(link, i);
            return true;
        }
    return false;
}

static void send_about(weft_link *link, weft_packet_kind kind, uint32_t receiver, uint64_t serial)
{
    weft_link_send(link,
                   &(weft_packet){.kind = kind,
                                  .words = {[WORD_REQUESTS] = packet_requests(0, receiver), [WORD_SERIAL] = serial}});
}

void weft_advert_revoke(weft_request *receive)
{
    weft_request_expect_answer(receive);
    send_about(receive->link, WEFT_PACKET_REVOKE, receive->number, receive->serial);
}

bool weft_on_revoke(weft_link *link, const weft_packet *packet, const char *payload)
{
    (void)payload;
    for (int i = 0; i < link->advert_count; i++)
        if (link->adverts[i].serial == packet->words[WORD_SERIAL])
            drop_advert(link, i);
    send_about(link, WEFT_PACKET_REVOKED, packet_receiver(packet), packet->words[WORD_SERIAL]);
    return true;
}

bool weft_on_revoked(weft_link *link, const weft_packet *packet, const char *payload)
{
    (void)payload;
    /* A message may have matched meanwhile, and the request may even serve another receive by now. */
    weft_request *receive = weft_request_find(link->lane, packet_receiver(packet));
    if (receive->flags & WEFT_REQUEST_ADVERTISED && receive->serial == packet->words[WORD_SERIAL] &&
        receive->posted.where != WEFT_NOT_POSTED) {
        receive->flags &= ~WEFT_REQUEST_ADVERTISED;
        link->lane->counters.speculation_misses++;
        weft_receive_cancel(receive);
    }
    return true;
}
