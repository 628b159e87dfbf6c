#include "base/tunable.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <strings.h>

#include "base/error.h"

#define PREFIX "WEFT_"
enum { LONGEST_NAME = 64 };

#define IGNORE(...)
#define NUMBER(name, field, initial, ...) .field = (initial),
weft_tunable_values weft_tunables = {WEFT_TUNABLES(NUMBER, IGNORE, IGNORE)};
#undef NUMBER

#define NUMBER(name, field, initial, least, most, help) \
    {PREFIX #name, help, WEFT_TUNABLE_NUMBER, &weft_tunables.field, initial, least, most, NULL},
#define CHOICE(name, field, words, help) \
    {PREFIX #name, help, WEFT_TUNABLE_CHOICE, &weft_tunables.field, 0, 0, 0, words},
#define TEXT(name, field, help) {PREFIX #name, help, WEFT_TUNABLE_TEXT, &weft_tunables.field, 0, 0, 0, NULL},
const weft_tunable weft_tunable_table[] = {WEFT_TUNABLES(NUMBER, CHOICE, TEXT)};
bool weft_tunable_pinned[WEFT_LENGTH(weft_tunable_table)];
const int weft_tunable_count = WEFT_LENGTH(weft_tunable_table);

#define SUM(name, help) {#name, help, offsetof(weft_counters, name), false},
#define PEAK(name, help) {#name, help, offsetof(weft_counters, name), true},
const weft_counter weft_counter_table[] = {WEFT_COUNTERS(SUM, PEAK)};
const int weft_counter_count = WEFT_LENGTH(weft_counter_table);

/* The least number of letters to add, drop or change. */
static int edit_distance(const char *a, int a_length, const char *b, int b_length)
{
    int row[LONGEST_NAME + 1] = {0};
    b_length = (int)weft_clamp(b_length, 0, LONGEST_NAME);
    for (int j = 0; j <= b_length; j++)
        row[j] = j;
    for (int i = 1; i <= a_length; i++) {
        int diagonal = row[0];
        row[0] = i;
        for (int j = 1; j <= b_length; j++) {
            int changed = diagonal + (toupper((unsigned char)a[i - 1]) != toupper((unsigned char)b[j - 1]));
            diagonal = row[j];
            row[j] = (int)weft_min(changed, weft_min(row[j], row[j - 1]) + 1);
        }
    }
    return row[b_length];
}

/* The position of the word nearest to TEXT, which is left in *WORD; returns its distance in *DISTANCE. */
static int nearest_word(const char *words, const char *text, const char **word, int *distance)
{
    int best = -1;
    for (int position = 0; *words; position++) {
        int length = (int)strcspn(words, " "), apart = edit_distance(words, length, text, (int)strlen(text));
        if (best < 0 || apart < *distance) {
            best = position;
            *distance = apart;
            *word = words;
        }
        words += length + (words[length] == ' ');
    }
    return best;
}

int weft_word_position(const char *words, const char *text)
{
    const char *word;
    int distance = 0, position = nearest_word(words, text, &word, &distance);
    return distance ? -1 : position;
}

bool weft_parse_size(const char *text, int64_t *value)
{
    char *end;
    errno = 0;
    long long number = strtoll(text, &end, 10);
    if (errno || end == text)
        return false;
    int unit = weft_word_position("k m g kb mb gb kib mib gib", end);
    return (!*end || unit >= 0) && !__builtin_mul_overflow(number, *end ? 1LL << 10 * (unit % 3 + 1) : 1, value);
}

static int set_choice(const weft_tunable *tunable, const char *text)
{
    int truth = weft_word_position("0 1 no yes false true", text);
    if (truth >= 0 && weft_word_position(tunable->words, "on") >= 0)
        text = truth % 2 ? "on" : "off";
    const char *word = "";
    int distance = 0, position = nearest_word(tunable->words, text, &word, &distance);
    if (distance)
        return WEFT_FAIL(WEFT_ERR_ARG, "%s is '%s'; did you mean '%.*s'? The choices are: %s", tunable->name, text,
                         (int)strcspn(word, " "), word, tunable->words);
    *(int64_t *)tunable->value = position;
    return WEFT_SUCCESS;
}

int weft_tunable_set(const weft_tunable *tunable, const char *text)
{
    if (tunable->kind == WEFT_TUNABLE_CHOICE)
        return set_choice(tunable, text);
    if (tunable->kind == WEFT_TUNABLE_TEXT) {
        *(const char **)tunable->value = text;
        return WEFT_SUCCESS;
    }
    int64_t value;
    if (!weft_parse_size(text, &value) || value < tunable->least || value > tunable->most)
        return WEFT_FAIL(WEFT_ERR_ARG, "%s is '%s'; it must be a whole number from %lld to %lld", tunable->name, text,
                         (long long)tunable->least, (long long)tunable->most);
    *(int64_t *)tunable->value = value;
    return WEFT_SUCCESS;
}

static const weft_tunable *find(const char *name, size_t length)
{
    for (const weft_tunable *tunable = weft_tunable_table; tunable < weft_tunable_table + weft_tunable_count; tunable++)
        if (strlen(tunable->name) == length && memcmp(tunable->name, name, length) == 0)
            return tunable;
    return NULL;
}

static void warn_of_unknown(const char *name, int length)
{
    const char *nearest = NULL;
    int least = 0;
    for (int i = 0; i < weft_tunable_count; i++) {
        const char *known = weft_tunable_table[i].name;
        int distance = edit_distance(known, (int)strlen(known), name, length);
        if (!nearest || distance < least) {
            nearest = known;
            least = distance;
        }
    }
    weft_warn("ignoring the unknown variable %.*s; did you mean %s?", length, name, nearest);
}

int weft_tunables_load(char *const *environment)
{
    bool warn = !getenv(PREFIX "JOB");
    for (; *environment; environment++) {
        const char *entry = *environment;
        if (strncmp(entry, PREFIX, strlen(PREFIX)) != 0)
            continue;
        size_t length = strcspn(entry, "=");
        const weft_tunable *tunable = find(entry, length);
        if (tunable && entry[length] && entry[length + 1] && !weft_tunable_pinned[tunable - weft_tunable_table])
            WEFT_TRY(weft_tunable_set(tunable, entry + length + 1));
        else if (!tunable && warn)
            warn_of_unknown(entry, (int)length);
    }
    return WEFT_SUCCESS;
}
