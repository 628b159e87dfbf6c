#include "mpiexec/options.h"

#include <fcntl.h>
#include <getopt.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/kernel.h"
#include "base/tunable.h"
#include "bootstrap/node.h"

static const char usage[] =
    "usage: mpiexec [OPTIONS] PROGRAM [ARGUMENTS] [: [OPTIONS] PROGRAM [ARGUMENTS]]...\n"
    "\n"
    "For one program:\n"
    "  -n N, -np N          start N ranks (default: one for each CPU)\n"
    "  -env NAME VALUE      set a variable\n"
    "  -wdir FOLDER         start in FOLDER\n"
    "For the whole job:\n"
    "  -x NAME[=VALUE], -genv NAME VALUE\n"
    "                       set a variable\n"
    "  --bind-to WHAT       share (default: divide the CPUs), none, hwthread, core, l3cache, numa or socket\n"
    "  --profile FILE       choose the protocols of large messages by FILE\n"
    "  --tag-output         begin each line with its rank\n"
    "  --timeout SECONDS    then say what the ranks are doing, and end the job\n"
    "  --help, --version\n";

enum {
    RANKS = 'n',
    EXPORT = 'x',
    HELP = 'h',
    VERSION = 'V',
    TAG = 'l',
    ENV = 256,
    GENV,
    WDIR,
    BIND,
    PROFILE,
    TIMEOUT,
    IGNORED
};

static const struct option known[] = {
    {"n", required_argument, NULL, RANKS},
    {"np", required_argument, NULL, RANKS},
    {"x", required_argument, NULL, EXPORT},
    {"env", required_argument, NULL, ENV},
    {"genv", required_argument, NULL, GENV},
    {"wdir", required_argument, NULL, WDIR},
    {"wd", required_argument, NULL, WDIR},
    {"bind-to", required_argument, NULL, BIND},
    {"profile", required_argument, NULL, PROFILE},
    {"timeout", required_argument, NULL, TIMEOUT},
    {"tag-output", no_argument, NULL, TAG},
    {"prepend-rank", no_argument, NULL, TAG},
    {"help", no_argument, NULL, HELP},
    {"version", no_argument, NULL, VERSION},
    /* Other launchers need these to do what this one does anyway. */
    {"oversubscribe", no_argument, NULL, IGNORED},
    {"allow-run-as-root", no_argument, NULL, IGNORED},
    {"use-hwthread-cpus", no_argument, NULL, IGNORED},
    {"genvall", no_argument, NULL, IGNORED},
    {"envall", no_argument, NULL, IGNORED},
    {0},
};

void refuse(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    fputs("mpiexec: ", stderr);
    vfprintf(stderr, format, values);
    fputc('\n', stderr);
    va_end(values);
    exit(2);
}

/* NAME=VALUE from one word or two. */
static char *setting_from(int argc, char **argv)
{
    if (strchr(optarg, '='))
        return optarg;
    if (optind == argc)
        refuse("the variable %s needs a value", optarg);
    return weft_format("%s=%s", optarg, argv[optind++]);
}

static int parse_ranks(const char *text)
{
    int64_t ranks;
    if (!weft_parse_size(text, &ranks) || ranks < 1 || ranks > WEFT_MAX_MEMBERS)
        refuse("the number of ranks is '%s'; it must be from 1 to %d", text, WEFT_MAX_MEMBERS);
    return (int)ranks;
}

static int64_t parse_timeout(const char *text)
{
    char *end;
    double seconds = strtod(text, &end);
    if (end == text || *end || !(seconds >= 0 && seconds < 1e9))
        refuse("the timeout is '%s'; it must be a number of seconds", text);
    return (int64_t)(seconds * (double)WEFT_SECOND);
}

static binding parse_binding(char *text)
{
    static const char words[] = "share none hwthread core l3cache numa socket package";
    text[strcspn(text, ":")] = '\0'; /* Open MPI's qualifiers, such as overload-allowed */
    int position = weft_word_position(words, text);
    if (position < 0)
        refuse("cannot bind to '%s'; the choices are: %s", text, words);
    return (binding)weft_min(position, BIND_PACKAGE);
}

static void set_profile(const char *path)
{
    char *absolute = realpath(path, NULL); /* ranks may start in another folder */
    if (!absolute)
        refuse("cannot read the profile %s: %m", path);
    setenv("WEFT_PROFILE", absolute, true);
    free(absolute);
}

static void take_option(int option, options *o, weft_program *p, int argc, char **argv)
{
    switch (option) {
    case RANKS:
        p->ranks = parse_ranks(optarg);
        break;
    case ENV:
        WEFT_PUSH(&p->settings, setting_from(argc, argv));
        break;
    case GENV:
        putenv(setting_from(argc, argv));
        break;
    case EXPORT:
        if (strchr(optarg, '=')) /* a bare name asks for what every rank gets anyway */
            putenv(optarg);
        break;
    case WDIR:
        p->folder = optarg;
        break;
    case BIND:
        o->bind = parse_binding(optarg);
        break;
    case PROFILE:
        set_profile(optarg);
        break;
    case TIMEOUT:
        o->timeout = parse_timeout(optarg);
        break;
    case TAG:
        o->tag_output = true;
        break;
    case HELP:
    case VERSION:
        fputs(option == HELP ? usage : "mpiexec (Weft) " WEFT_RELEASE "\n", stdout);
        exit(0);
    case IGNORED:
        break;
    default:
        refuse("see mpiexec --help");
    }
}

static int count_cpus(void)
{
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof cpus, &cpus) ? 1 : CPU_COUNT(&cpus);
}

/* The library runs `mpiexec --adopt MEMORY,LISTENER,PROCESS`, with three descriptors. */
static options parse_adoption(char *list)
{
    options o = {.adopting = true, .ranks = 1};
    int *const files[] = {&o.memory, &o.listener, &o.process};
    for (int i = 0; i < WEFT_LENGTH(files); i++) {
        int64_t file;
        if (!list || !weft_parse_size(strsep(&list, ","), &file) || fcntl((int)file, F_SETFD, FD_CLOEXEC))
            refuse("--adopt is for the library's own use");
        *files[i] = (int)file;
    }
    return o;
}

options options_parse(int argc, char **argv)
{
    if (argc == 3 && strcmp(argv[1], "--adopt") == 0)
        return parse_adoption(argv[2]);
    options o = {0};
    do {
        weft_program p = {0};
        for (int option; (option = getopt_long_only(argc, argv, "+n:x:hlV", known, NULL)) != -1;)
            take_option(option, &o, &p, argc, argv);
        if (optind == argc || strcmp(argv[optind], ":") == 0)
            refuse("no program was given; see mpiexec --help");
        p.arguments = argv + optind;
        while (optind < argc && strcmp(argv[optind], ":") != 0)
            optind++;
        argv[optind] = NULL;
        if (!p.ranks)
            p.ranks = o.programs.count || optind < argc ? 1 : count_cpus();
        o.ranks += p.ranks;
        WEFT_PUSH(&o.programs, p);
    } while (optind++ < argc);
    if (o.ranks > WEFT_MAX_MEMBERS)
        refuse("the job has %d ranks; a node can have %d", o.ranks, WEFT_MAX_MEMBERS);
    return o;
}
