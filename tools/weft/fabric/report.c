#include "report.h"

#include <jansson.h>

static int by_falling_load(const void *left, const void *right, void *argument)
{
    const fabric_analysis *analysis = argument;
    int a = *(const int *)left, b = *(const int *)right;
    if (analysis->link_worst[a] != analysis->link_worst[b])
        return analysis->link_worst[a] < analysis->link_worst[b] ? 1 : -1;
    if (analysis->link_mean[a] != analysis->link_mean[b])
        return analysis->link_mean[a] < analysis->link_mean[b] ? 1 : -1;
    return a - b;
}

/* Sets COUNT to the number of loaded links, up to the report's limit. The caller frees them. */
static int *worst_links(const fabric_report *report, const fabric_analysis *analysis, int *count)
{
    int *links = WEFT_NEW_ARRAY(int, report->fabric->link_count);
    *count = 0;
    for (int link = 0; link < report->fabric->link_count; link++)
        if (analysis->link_worst[link] > 0)
            links[(*count)++] = link;
    qsort_r(links, *count, sizeof *links, by_falling_load, (void *)analysis);
    *count = weft_min(*count, report->top);
    return links;
}

static void print_analysis(const fabric_report *report, const fabric_analysis *analysis, FILE *out)
{
    fprintf(out, "\n%s: %d ranks, %d phases\n", analysis->pattern->name, report->ranks, analysis->pattern->phase_count);
    fprintf(out, "  busiest link  %.4g flows in the worst phase, %.2f on average\n", analysis->worst, analysis->mean);
    fprintf(out, "  lower bound   %.2f on average, for any tables\n", analysis->bound);
    fprintf(out, "  slowdown      %.2fx against a fabric without contention\n", analysis->slowdown);
    if (analysis->lost_flows)
        fprintf(out, "  lost flows    %lld, which the figures leave out\n", (long long)analysis->lost_flows);
    int count, *links = worst_links(report, analysis, &count);
    if (count)
        fprintf(out, "\n  worst    mean   Gb/s  link\n");
    for (int i = 0; i < count; i++)
        fprintf(out, "  %5.4g %7.2f %6.4g  %s\n", analysis->link_worst[links[i]], analysis->link_mean[links[i]],
                report->fabric->links[links[i]].gbps, fabric_link_label(report->fabric, links[i]).text);
    free(links);
}

void fabric_report_text(const fabric_report *report, FILE *out)
{
    const fabric_topology *fabric = report->fabric;
    const fabric_health *health = report->health;
    fprintf(out, "%d hosts, %d switches, %d cables\n", fabric->host_count, fabric->switch_count,
            fabric->link_count / 2);
    fprintf(out, "unreachable pairs: %lld", (long long)health->unreachable_pairs);
    if (health->unreachable_pairs)
        fprintf(out, ", such as %s to %s", fabric->nodes[health->example_from].name,
                fabric->nodes[health->example_to].name);
    fprintf(out, "\ncredit loop on one lane:%s\n", health->loop.count ? "" : " none");
    for (int i = 0; i < health->loop.count; i++)
        fprintf(out, "  %s\n", fabric_link_label(fabric, health->loop.items[i]).text);
    for (int i = 0; i < report->count; i++)
        print_analysis(report, &report->analyses[i], out);
}

static json_t *link_json(const fabric_topology *fabric, int link)
{
    return link < 0 ? json_null() : json_string(fabric_link_label(fabric, link).text);
}

static json_t *summary_json(const fabric_analysis *analysis)
{
    json_t *name = json_string(analysis->pattern->name); /* NULL if a file's name is not UTF-8 */
    return json_pack("{s:o?, s:f, s:f, s:f, s:f, s:I}", "pattern", name, "worst", analysis->worst, "mean",
                     analysis->mean, "lower_bound", analysis->bound, "slowdown", analysis->slowdown, "lost_flows",
                     (json_int_t)analysis->lost_flows);
}

static json_t *analysis_json(const fabric_report *report, const fabric_analysis *analysis)
{
    json_t *all = summary_json(analysis), *phases = json_array(), *worst = json_array();
    for (const fabric_phase_load *phase = analysis->phases; phase < analysis->phases + analysis->pattern->phase_count;
         phase++)
        json_array_append_new(phases, json_pack("{s:f, s:f, s:o}", "busiest", phase->busiest, "lower_bound",
                                                phase->bound, "link", link_json(report->fabric, phase->link)));
    int count, *links = worst_links(report, analysis, &count);
    for (int i = 0; i < count; i++)
        json_array_append_new(worst,
                              json_pack("{s:o, s:f, s:f, s:f}", "link", link_json(report->fabric, links[i]), "worst",
                                        analysis->link_worst[links[i]], "mean", analysis->link_mean[links[i]], "gbps",
                                        report->fabric->links[links[i]].gbps));
    free(links);
    json_object_set_new(all, "worst_links", worst);
    json_object_set_new(all, "phases", phases);
    return all;
}

static void print_json(json_t *value, FILE *out)
{
    json_dumpf(value, out, JSON_INDENT(1) | JSON_REAL_PRECISION(7));
    fputc('\n', out);
    json_decref(value);
}

void fabric_report_json(const fabric_report *report, FILE *out)
{
    const fabric_topology *fabric = report->fabric;
    json_t *loop = json_array(), *patterns = json_array();
    for (int i = 0; i < report->health->loop.count; i++)
        json_array_append_new(loop, link_json(fabric, report->health->loop.items[i]));
    for (int i = 0; i < report->count; i++)
        json_array_append_new(patterns, analysis_json(report, &report->analyses[i]));
    print_json(json_pack("{s:i, s:i, s:i, s:i, s:I, s:o, s:o}", "hosts", fabric->host_count, "switches",
                         fabric->switch_count, "cables", fabric->link_count / 2, "ranks", report->ranks,
                         "unreachable_pairs", (json_int_t)report->health->unreachable_pairs, "credit_loop", loop,
                         "patterns", patterns),
               out);
}

static json_t *summaries_json(const fabric_analysis *analyses, int count)
{
    json_t *all = json_array();
    for (int i = 0; i < count; i++)
        json_array_append_new(all, summary_json(&analyses[i]));
    return all;
}

void fabric_report_change(const fabric_analysis *before, const fabric_analysis *after, int count, const char *baseline,
                          bool as_json, FILE *out)
{
    if (as_json) {
        print_json(json_pack("{s:s, s:o, s:o}", "baseline", baseline, "before", summaries_json(before, count), "after",
                             summaries_json(after, count)),
                   out);
        return;
    }
    fprintf(out, "Flows on the busiest link, as the mean over phases, against %s:\n\n", baseline);
    fprintf(out, "  before    after   change    bound  slowdown          pattern\n");
    for (int i = 0; i < count; i++) {
        fprintf(out, "%8.2f %8.2f %+7.1f%% %8.2f  %5.2fx -> %5.2fx  %s", before[i].mean, after[i].mean,
                before[i].mean > 0 ? 100 * (after[i].mean / before[i].mean - 1) : 0, after[i].bound, before[i].slowdown,
                after[i].slowdown, after[i].pattern->name);
        if (before[i].lost_flows || after[i].lost_flows)
            fprintf(out, " (lost flows: %lld -> %lld)", (long long)before[i].lost_flows,
                    (long long)after[i].lost_flows);
        fputc('\n', out);
    }
}
