/* Text files in and out. Bad input ends the command, so nothing here returns an error. */
#pragma once

#include <stdio.h>

#include "base/memory.h"

/* Prints "PATH:LINE: cause" and exits with 2. PATH may be NULL, and LINE 0. */
WEFT_COLD WEFT_PRINTF(3) _Noreturn void fabric_refuse(const char *path, int64_t line, const char *format, ...);

enum { FABRIC_LINE_BYTES = 4096 };

typedef struct {
    const char *path;
    int64_t line;
    struct gzFile_s *file;
    char text[FABRIC_LINE_BYTES];
} fabric_reader;

#define FABRIC_REFUSE_LINE(reader, ...) fabric_refuse((reader)->path, (reader)->line, __VA_ARGS__)

/* The file may be gzipped. */
void fabric_reader_open(fabric_reader *reader, const char *path);

/* The next line that is not blank or a comment, trimmed. At the end, closes the file and returns NULL. */
char *fabric_reader_next(fabric_reader *reader);

/* Cuts a comment, and the space before it, from the end of LINE. */
void fabric_drop_comment(char *line);

static inline bool fabric_starts(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* TEXT as a number from LEAST to MOST. WHAT names it in the refusal. */
double fabric_number(const char *what, const char *text, double least, double most);
int fabric_integer(const char *what, const char *text, int least, int most);

/* A file that replaces PATH only once it is whole. */
typedef struct {
    const char *path;
    char *draft; /* NULL if PATH is written directly, as a pipe must be */
    FILE *file;
} fabric_writer;

void fabric_check_writable(const char *path);
fabric_writer fabric_writer_open(const char *path);
void fabric_writer_commit(fabric_writer *writer);
