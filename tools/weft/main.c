#include <stdio.h>
#include <string.h>

#include "weft/commands.h"

static void print_usage(FILE *out)
{
    fputs("usage: weft COMMAND [ARGUMENTS]\n\n", out);
#define X(name, summary) fprintf(out, "  %-8s %s\n", #name, summary);
    WEFT_COMMANDS(X)
#undef X
}

int main(int argc, char **argv)
{
    const char *word = argc > 1 ? argv[1] : "";
#define X(name, summary) \
    if (strcmp(word, #name) == 0) \
        return command_##name(argc - 1, argv + 1);
    WEFT_COMMANDS(X)
#undef X
    if (strcmp(word, "--version") == 0)
        return puts("weft " WEFT_RELEASE) < 0;
    int asked = strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
    if (*word && !asked)
        fprintf(stderr, "weft: there is no command '%s'\n", word);
    print_usage(asked ? stdout : stderr);
    return asked ? 0 : 2;
}
