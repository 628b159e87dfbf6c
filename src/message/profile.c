#include "message/profile.h"

#include <errno.h>
#include <stdio.h>
#include <strings.h>

#include "base/error.h"

#define SPACES " \t\r\n"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
enum { FORMAT_VERSION = 1, FIELDS = 6 };

typedef struct {
    int64_t least, most;
} range;

typedef struct {
    range from, to, tag, bytes;
    char *communicator; /* NULL for any */
    weft_protocol protocol;
} rule;

struct weft_profile {
    WEFT_VECTOR(rule) rules;
};

/* Parses "*", "N", "N-M" or "N-". */
static int parse_range(char *text, range *result)
{
    *result = (range){0, INT64_MAX};
    if (strcmp(text, "*") == 0)
        return WEFT_SUCCESS;
    char *most = text;
    const char *least = strsep(&most, "-");
    if (!weft_parse_size(least, &result->least) || (most && *most && !weft_parse_size(most, &result->most)))
        return WEFT_FAIL(WEFT_ERR_ARG, "'%s%s%s' is not a number, a range or *", least, most ? "-" : "",
                         most ? most : "");
    if (!most)
        result->most = result->least;
    return WEFT_SUCCESS;
}

static int parse_rule(char **fields, int count, weft_profile *profile)
{
    if (count != FIELDS)
        return WEFT_FAIL(WEFT_ERR_ARG, "a rule has %d fields: from, to, communicator, tag, bytes, protocol", FIELDS);
    rule r;
    WEFT_TRY(parse_range(fields[0], &r.from));
    WEFT_TRY(parse_range(fields[1], &r.to));
    WEFT_TRY(parse_range(fields[3], &r.tag));
    WEFT_TRY(parse_range(fields[4], &r.bytes));
    int protocol = weft_word_position(WEFT_PROTOCOL_WORDS, fields[5]);
    if (protocol < 0)
        return WEFT_FAIL(WEFT_ERR_ARG, "the protocol is '%s'; the choices are: " WEFT_PROTOCOL_WORDS, fields[5]);
    r.protocol = (weft_protocol)protocol;
    r.communicator = strcmp(fields[2], "*") ? weft_duplicate_text(fields[2]) : NULL;
    WEFT_PUSH(&profile->rules, r);
    return WEFT_SUCCESS;
}

static int parse_heading(char **fields, int count)
{
    int64_t version;
    if (count != 2 || strcasecmp(fields[0], "weft-profile") != 0 || !weft_parse_size(fields[1], &version))
        return WEFT_FAIL(WEFT_ERR_ARG, "a profile begins with 'weft-profile %d'", FORMAT_VERSION);
    if (version != FORMAT_VERSION)
        return WEFT_FAIL(WEFT_ERR_ARG, "the format is version %s, and this Weft reads version %d", fields[1],
                         FORMAT_VERSION);
    return WEFT_SUCCESS;
}

static int parse_line(char *line, bool *begun, weft_profile *profile)
{
    char *fields[FIELDS + 1], *rest;
    int count = 0;
    line += strncmp(line, BYTE_ORDER_MARK, 3) ? 0 : 3;
    line[strcspn(line, "#")] = '\0';
    while (count <= FIELDS && (fields[count] = strtok_r(count ? NULL : line, SPACES, &rest)))
        count++;
    if (count == 0)
        return WEFT_SUCCESS;
    if (*begun)
        return parse_rule(fields, count, profile);
    *begun = true;
    return parse_heading(fields, count);
}

int weft_profile_load(const char *path, weft_profile **profile)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return WEFT_FAIL(WEFT_ERR_ARG, "cannot read the profile %s: %s", path, strerror(errno));
    *profile = WEFT_NEW(weft_profile);
    char *line = NULL;
    size_t room = 0;
    bool begun = false;
    int error = WEFT_SUCCESS, number = 0;
    while (!error && getline(&line, &room, file) >= 0) {
        number++;
        error = parse_line(line, &begun, *profile);
    }
    free(line);
    fclose(file);
    if (!error && !begun)
        error = parse_heading(NULL, 0);
    return error ? WEFT_FAIL(error, "%s, line %d: %s", path, number, weft_error_cause(error)) : WEFT_SUCCESS;
}

static bool covers(range r, int64_t value) { return r.least <= value && value <= r.most; }

/* A field cannot hold a space, so an underscore stands for one. */
static bool names(const char *field, const char *name)
{
    for (; *field && (*field == *name || (*field == '_' && *name == ' ')); field++)
        name++;
    return !*field && !*name;
}

weft_protocol weft_profile_find(const weft_profile *profile, const weft_profile_key *key)
{
    for (int64_t i = 0; i < profile->rules.count; i++) {
        const rule *r = &profile->rules.items[i];
        if (covers(r->from, key->from) && covers(r->to, key->to) && covers(r->tag, key->tag) &&
            covers(r->bytes, key->bytes) && (!r->communicator || names(r->communicator, key->communicator)))
            return r->protocol;
    }
    return WEFT_PROTOCOL_AUTO;
}
