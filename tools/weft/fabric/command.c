/* weft fabric analyze | optimize | place */
#include <getopt.h>
#include <sys/stat.h>

#include "base/error.h"
#include "optimize.h"
#include "report.h"
#include "weft/commands.h"

static const char usage[] =
    "usage: weft fabric analyze  TOPOLOGY [TABLES...] [--picture SVG] [--loads TSV] [--top N]\n"
    "       weft fabric optimize TOPOLOGY [TABLES...] -o NEW_TABLES [--allowance PERCENT] [--worst]\n"
    "       weft fabric place    TOPOLOGY TABLES...   -o NEW_HOSTFILE\n\n"
    "TOPOLOGY is from ibnetdiscover; TABLES are from OpenSM, dump_fts or ibroute, as files or a folder.\n\n"
    "  --live             read both from the fabric instead, changing nothing\n"
    "  --pattern P[@W]    shift (the default), stencil:XxYxZ, ring, doubling, random[:N], bisection[:N],\n"
    "                     collective:ALGORITHM or matrix:FILE; repeat it for a mix with weights W\n"
    "  --hostfile FILE    the host of each rank, one a line (default: every host, by name)\n"
    "  --json             report as JSON\n"
    "  --picture SVG      draw the fabric and its hot links\n"
    "  --loads TSV        write the load of each link in each phase\n"
    "  --top N            name the N worst links (10)\n"
    "  --allowance P      let the load of random permutations rise by P percent (3.5)\n"
    "  --worst            make the worst tables, for study\n"
    "  --effort X         search X times as long (1)\n"
    "  --seed N           for random patterns and the searches (1)\n";

typedef struct {
    const char *verb, *hostfile, *output, *picture, *loads;
    char **files;
    int file_count, top;
    WEFT_VECTOR(const char *) patterns;
    bool live, json, worst;
    fabric_search_options search;
} request;

typedef struct {
    fabric_topology *fabric;
    fabric_tables tables;
    bool has_tables;
    fabric_placement placement;
    fabric_pattern *patterns;
    int pattern_count;
} inputs;

static void set_option(request *r, int letter, const char *value)
{
    switch (letter) {
    case 'p':
        WEFT_PUSH(&r->patterns, value);
        break;
    case 'f':
        r->hostfile = value;
        break;
    case 'o':
        r->output = value;
        break;
    case 'P':
        r->picture = value;
        break;
    case 'L':
        r->loads = value;
        break;
    case 't':
        r->top = fabric_integer("--top", value, 0, INT32_MAX);
        break;
    case 'a':
        r->search.allowance = fabric_number("--allowance", value, 0, 1e6) / 100;
        break;
    case 'e':
        r->search.effort = fabric_number("--effort", value, 0.001, 1e4);
        break;
    case 's':
        r->search.seed = fabric_integer("--seed", value, 0, INT32_MAX);
        break;
    default:
        *(letter == 'l' ? &r->live : letter == 'j' ? &r->json : &r->worst) = true;
    }
}

/* LETTERS are those of the options that the verb takes. */
static request parse_request(int argc, char **argv, const char *letters)
{
    static const struct option options[] = {{"pattern", 1, NULL, 'p'},
                                            {"hostfile", 1, NULL, 'f'},
                                            {"output", 1, NULL, 'o'},
                                            {"picture", 1, NULL, 'P'},
                                            {"loads", 1, NULL, 'L'},
                                            {"top", 1, NULL, 't'},
                                            {"allowance", 1, NULL, 'a'},
                                            {"effort", 1, NULL, 'e'},
                                            {"seed", 1, NULL, 's'},
                                            {"live", 0, NULL, 'l'},
                                            {"json", 0, NULL, 'j'},
                                            {"worst", 0, NULL, 'w'},
                                            {0}};
    request r = {.verb = argv[0], .top = 10, .search = {.effort = 1, .allowance = 0.035, .seed = 1}};
    for (int letter, index = 2; (letter = getopt_long(argc, argv, ":o:", options, &index)) != -1; index = 2) {
        if (letter == ':' || letter == '?')
            fabric_refuse(NULL, 0, "%s %s; see `weft fabric --help`", argv[optind - 1],
                          letter == ':' ? "needs a value" : "is not an option");
        if (!strchr(letters, letter))
            fabric_refuse(NULL, 0, "%s does not take --%s", r.verb, options[index].name);
        set_option(&r, letter, optarg);
    }
    r.files = argv + optind;
    r.file_count = argc - optind;
    if (r.live == (r.file_count > 0))
        fabric_refuse(NULL, 0, "%s needs either a topology file or --live", r.verb);
    if (strchr(letters, 'o') && !r.output)
        fabric_refuse(NULL, 0, "%s needs -o FILE", r.verb);
    if (!r.patterns.count)
        WEFT_PUSH(&r.patterns, "shift");
    return r;
}

static bool is_same_file(const char *one, const char *other)
{
    struct stat a, b;
    return other && !stat(one, &a) && !stat(other, &b) && S_ISREG(a.st_mode) && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

/* Before the search, so that a mistake costs neither time nor an input. */
static void check_output(const request *r, const inputs *in, const char *path)
{
    if (!path)
        return;
    bool is_input = is_same_file(path, r->hostfile);
    for (int i = 0; i < r->file_count; i++)
        is_input |= is_same_file(path, r->files[i]);
    for (int i = 0; i < in->pattern_count; i++)
        is_input |= !strncasecmp(in->patterns[i].name, "matrix:", strlen("matrix:")) &&
                    is_same_file(path, in->patterns[i].name + strlen("matrix:"));
    if (is_input)
        fabric_refuse(path, 0, "this is an input, and will not be overwritten");
    fabric_check_writable(path);
}

static inputs read_inputs(const request *r)
{
    inputs in = {.has_tables = r->live || r->file_count > 1, .pattern_count = (int)r->patterns.count};
    in.fabric = r->live ? fabric_read_live(&in.tables) : fabric_topology_read(r->files[0]);
    if (r->file_count > 1)
        in.tables = fabric_tables_read(in.fabric, r->files + 1, r->file_count - 1);
    in.placement = r->hostfile ? fabric_placement_read(in.fabric, r->hostfile) : fabric_placement_natural(in.fabric);
    in.patterns = WEFT_NEW_ARRAY(fabric_pattern, in.pattern_count);
    for (int i = 0; i < in.pattern_count; i++)
        in.patterns[i] = fabric_pattern_parse(r->patterns.items[i], (int)in.placement.count, r->search.seed);
    check_output(r, &in, r->output);
    check_output(r, &in, r->picture);
    check_output(r, &in, r->loads);
    return in;
}

static void free_inputs(inputs *in)
{
    for (int i = 0; i < in->pattern_count; i++)
        fabric_pattern_free(&in->patterns[i]);
    free(in->patterns);
    free(in->placement.items);
    free(in->tables.ports);
    fabric_topology_free(in->fabric);
}

/* One for each pattern, and room for one more. */
static fabric_analysis *analyze_all(const inputs *in, const fabric_tables *tables, FILE *loads)
{
    fabric_analysis *analyses = WEFT_NEW_ARRAY(fabric_analysis, in->pattern_count + 1);
    for (int i = 0; i < in->pattern_count; i++)
        analyses[i] = fabric_analyze(tables, &in->placement, &in->patterns[i], loads);
    return analyses;
}

static void free_analyses(const inputs *in, fabric_analysis *analyses)
{
    for (int i = 0; i <= in->pattern_count; i++)
        fabric_analysis_free(&analyses[i]);
    free(analyses);
}

static int analyze(const request *r, inputs *in)
{
    if (!in->has_tables) {
        weft_warn("no tables were given, so these figures are for even tables of Weft's own making");
        in->tables = fabric_plain_tables(in->fabric, false);
    }
    fabric_writer loads = r->loads ? fabric_writer_open(r->loads) : (fabric_writer){0};
    if (r->loads)
        fputs("pattern\tphase\tlink\tload\n", loads.file);
    fabric_analysis *analyses = analyze_all(in, &in->tables, loads.file);
    if (r->loads)
        fabric_writer_commit(&loads);
    fabric_health health = fabric_tables_check(&in->tables, false);
    fabric_report report = {in->fabric, (int)in->placement.count, analyses, in->pattern_count, &health, r->top};
    (r->json ? fabric_report_json : fabric_report_text)(&report, stdout);
    if (r->picture) {
        fabric_writer picture = fabric_writer_open(r->picture);
        fabric_report_picture(&report, picture.file);
        fabric_writer_commit(&picture);
    }
    free_analyses(in, analyses);
    free(health.loop.items);
    return health.unreachable_pairs || health.loop.count;
}

/* OpenSM would load incomplete or deadlocking tables without a word. */
static void write_if_sound(const fabric_tables *tables, const char *path)
{
    if (!fabric_tables_sound(tables))
        fabric_refuse(path, 0, "not written: the new tables failed their check, which is a fault in Weft");
    fabric_writer writer = fabric_writer_open(path);
    fabric_tables_write(tables, writer.file);
    fabric_writer_commit(&writer);
}

static void report_new_tables(const request *r, const inputs *in, const fabric_tables *tables)
{
    fabric_pattern others = fabric_other_traffic(in->fabric, r->search.seed);
    fabric_placement hosts = fabric_placement_natural(in->fabric);
    free(others.name);
    others.name = weft_duplicate_text("other traffic (random permutations)");
    fabric_analysis *before = analyze_all(in, &in->tables, NULL), *after = analyze_all(in, tables, NULL);
    before[in->pattern_count] = fabric_analyze(&in->tables, &hosts, &others, NULL);
    after[in->pattern_count] = fabric_analyze(tables, &hosts, &others, NULL);
    fabric_report_change(before, after, in->pattern_count + 1,
                         in->has_tables ? "the current tables" : "even tables for no pattern", r->json, stdout);
    if (!r->json)
        printf("\nThe tables are complete and free of credit loops. To load them: opensm -R file -U %s\n", r->output);
    free_analyses(in, before);
    free_analyses(in, after);
    free(hosts.items);
    fabric_pattern_free(&others);
}

static int optimize(const request *r, inputs *in)
{
    fabric_workload workload = fabric_workload_of(in->patterns, in->pattern_count, in->fabric->link_count);
    fabric_tables tables = r->worst ? fabric_plain_tables(in->fabric, true)
                                    : fabric_optimize(in->fabric, in->has_tables ? &in->tables : NULL, &in->placement,
                                                      &workload, &r->search);
    fabric_workload_free(&workload);
    write_if_sound(&tables, r->output);
    if (!in->has_tables)
        in->tables = fabric_plain_tables(in->fabric, false);
    report_new_tables(r, in, &tables);
    free(tables.ports);
    return 0;
}

/* A flow that is lost loads no link, so the search would favour it. */
static void check_hosts_reachable(const inputs *in)
{
    const fabric_topology *fabric = in->fabric;
    bool *used = WEFT_NEW_ARRAY(bool, fabric->node_count);
    int path[FABRIC_MOST_HOPS];
    for (int rank = 0; rank < in->placement.count; rank++)
        used[in->placement.items[rank]] = true;
    for (int from = fabric->switch_count; from < fabric->node_count; from++)
        for (int to = fabric->switch_count; used[from] && to < fabric->node_count; to++)
            if (used[to] && from != to && !fabric_trace(&in->tables, from, to, path))
                fabric_refuse(NULL, 0, "the tables have no route from %s to %s", fabric->nodes[from].name,
                              fabric->nodes[to].name);
    free(used);
}

static int place(const request *r, inputs *in)
{
    if (!in->has_tables)
        fabric_refuse(NULL, 0, "place needs the fabric's tables, after its topology");
    check_hosts_reachable(in);
    fabric_workload workload = fabric_workload_of(in->patterns, in->pattern_count, in->fabric->link_count);
    fabric_analysis *before = analyze_all(in, &in->tables, NULL);
    fabric_place(&in->tables, &in->placement, &workload, &r->search);
    fabric_workload_free(&workload);
    fabric_writer writer = fabric_writer_open(r->output);
    fabric_placement_write(in->fabric, &in->placement, writer.file);
    fabric_writer_commit(&writer);
    fabric_analysis *after = analyze_all(in, &in->tables, NULL);
    fabric_report_change(before, after, in->pattern_count, "the given order", r->json, stdout);
    free_analyses(in, before);
    free_analyses(in, after);
    return 0;
}

int command_fabric(int argc, char **argv)
{
    static const struct {
        const char *name, *letters;
        int (*run)(const request *r, inputs *in);
    } verbs[] = {{"analyze", "pfsljPLt", analyze}, {"optimize", "pfsljoeaw", optimize}, {"place", "pfsljoe", place}};
    for (int i = 1; i < argc; i++)
        if (!strcmp(argv[i], "--help") || !strcmp(argv[i], "-h"))
            return fputs(usage, stdout) < 0;
    for (int i = 0; argc > 1 && i < WEFT_LENGTH(verbs); i++) {
        if (strcmp(argv[1], verbs[i].name) != 0)
            continue;
        request r = parse_request(argc - 1, argv + 1, verbs[i].letters);
        inputs in = read_inputs(&r);
        int status = verbs[i].run(&r, &in);
        free_inputs(&in);
        free(r.patterns.items);
        if (fflush(stdout) || ferror(stdout))
            fabric_refuse(NULL, 0, "cannot write the report");
        return status;
    }
    fputs(usage, stderr);
    return 2;
}
