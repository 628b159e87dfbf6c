/* weft config */
#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "base/tunable.h"
#include "weft/commands.h"

static void print_value(const weft_tunable *tunable)
{
    if (tunable->kind == WEFT_TUNABLE_TEXT) {
        const char *text = *(const char **)tunable->value;
        fputs(text ? text : "", stdout);
        return;
    }
    int64_t value = *(int64_t *)tunable->value;
    const char *word = tunable->words;
    for (int64_t skipped = 0; word && skipped < value; skipped++)
        word = strchr(word, ' ') + 1;
    if (word)
        printf("%.*s", (int)strcspn(word, " "), word);
    else
        printf("%lld", (long long)value);
}

int command_config(int argc, char **argv)
{
    (void)argv;
    if (argc > 1 || weft_tunables_load(environ)) {
        weft_warn("%s", argc > 1 ? "config takes no arguments" : weft_error_cause(WEFT_ERR_ARG));
        return 2;
    }
    for (const weft_tunable *tunable = weft_tunable_table; tunable < weft_tunable_table + weft_tunable_count;
         tunable++) {
        printf("%s=", tunable->name);
        print_value(tunable);
        printf("\n    %s%s%s\n", tunable->help, tunable->words ? ": " : "", tunable->words ? tunable->words : "");
    }
    return 0;
}
