/* What a blocked rank tells its launcher. */
#include <stdio.h>

#include "base/error.h"
#include "message/packets.h"
#include "message/wait.h"

enum { MESSAGES_LISTED = 4 };

static void print_name(FILE *text, const weft_context *context)
{
    if (context && context->name[0])
        fprintf(text, " on %s", context->name);
    else
        fputs(" on an unnamed communicator", text);
}

static void print_call(FILE *text, const weft_wait *wait)
{
    const weft_envelope *pattern = wait->pattern;
    fputs(weft_current_call ? weft_current_call : "a wait", text);
    if (pattern && pattern->context % 2 == WEFT_USER_TRAFFIC) {
        fputs(wait->sending                        ? ", sending"
              : pattern->source == WEFT_ANY_SOURCE ? ", receiving from any rank"
                                                   : ", receiving",
              text);
        if (pattern->tag == WEFT_ANY_TAG)
            fputs(" with any tag", text);
        else
            fprintf(text, " with tag %d", pattern->tag);
    }
    if (wait->context)
        print_name(text, wait->context);
}

static void print_unmatched(FILE *text, const weft_lane *lane)
{
    int listed = 0;
    WEFT_LIST_EACH (node, &lane->matcher.arrived) {
        const weft_message *message = WEFT_CONTAINER(node, weft_message, arrived.node);
        const weft_envelope *envelope = &message->arrived.envelope;
        if (listed++ == MESSAGES_LISTED) {
            fprintf(text, "\nholds %lld more", (long long)lane->matcher.arrived_count - MESSAGES_LISTED);
            return;
        }
        if (envelope->context % 2 == WEFT_COLLECTIVE_TRAFFIC)
            fprintf(text, "\nholds a message of a collective call by rank %d", envelope->source);
        else
            fprintf(text, "\nholds an unmatched message of %lld bytes from rank %d with tag %d",
                    (long long)message->bytes, envelope->source, envelope->tag);
        print_name(text, weft_context_find(lane->engine, envelope->context));
    }
}

static int awaited_peer(const weft_wait *wait)
{
    if (wait->context && wait->pattern && wait->pattern->source >= 0)
        return wait->context->routes[wait->pattern->source].peer;
    return wait->task && wait->task->class->awaited_peer ? wait->task->class->awaited_peer(wait->task) : -1;
}

void weft_report_wait(const weft_wait *wait)
{
    weft_engine *engine = wait->lane->engine;
    weft_member_report *report = &engine->job->self->report;
    pthread_mutex_lock(&engine->mutex);
    FILE *text = atomic_load(&report->blocked_since) ? NULL : fmemopen(report->text, sizeof report->text - 1, "w");
    if (text) {
        print_call(text, wait);
        print_unmatched(text, wait->lane);
        fclose(text);
        report->awaits = awaited_peer(wait);
        atomic_store(&report->blocked_since, wait->since); /* pairs with the launcher's load */
    }
    pthread_mutex_unlock(&engine->mutex);
}
