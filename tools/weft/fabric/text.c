#include "text.h"

#include <ctype.h>
#include <errno.h>
#include <libgen.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/error.h"

void fabric_refuse(const char *path, int64_t line, const char *format, ...)
{
    char cause[1024];
    va_list values;
    va_start(values, format);
    vsnprintf(cause, sizeof cause, format, values);
    va_end(values);
    fflush(stdout);
    if (path && line)
        weft_warn("%s:%lld: %s", path, (long long)line, cause);
    else
        weft_warn("%s%s%s", path ? path : "", path ? ": " : "", cause);
    _exit(2);
}

void fabric_reader_open(fabric_reader *reader, const char *path)
{
    reader->path = path;
    reader->line = 0;
    reader->file = gzopen(path, "rb");
    if (!reader->file)
        fabric_refuse(path, 0, "%s", strerror(errno));
    gzbuffer(reader->file, 1 << 17);
}

static void check_stream(const fabric_reader *reader)
{
    int error;
    gzerror(reader->file, &error);
    if (error)
        fabric_refuse(reader->path, reader->line + 1, "%s",
                      error == Z_ERRNO ? strerror(errno) : "the compressed file is cut off or damaged");
}

static void trim_end(char *text, size_t length)
{
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    text[length] = '\0';
}

char *fabric_reader_next(fabric_reader *reader)
{
    while (gzgets(reader->file, reader->text, sizeof reader->text)) {
        char *text = reader->text;
        size_t length = strlen(text);
        if (!length || text[length - 1] != '\n') {
            check_stream(reader);
            if (!gzeof(reader->file))
                fabric_refuse(reader->path, reader->line + 1, "this is not a line of text of under %d bytes",
                              FABRIC_LINE_BYTES);
        }
        trim_end(text, length);
        if (reader->line++ == 0 && fabric_starts(text, "\xef\xbb\xbf"))
            text += 3; /* a byte-order mark */
        while (isspace((unsigned char)*text))
            text++;
        if (*text && *text != '#')
            return text;
    }
    check_stream(reader);
    gzclose(reader->file);
    return NULL;
}

void fabric_drop_comment(char *line) { trim_end(line, strcspn(line, "#")); }

double fabric_number(const char *what, const char *text, double least, double most)
{
    char *end;
    double value = strtod(text, &end);
    if (end == text || *end || !(value >= least && value <= most))
        fabric_refuse(NULL, 0, "%s must be a number from %.10g to %.10g, not '%s'", what, least, most, text);
    return value;
}

int fabric_integer(const char *what, const char *text, int least, int most)
{
    double value = fabric_number(what, text, least, most);
    if (value != (int)value)
        fabric_refuse(NULL, 0, "%s must be a whole number, not '%s'", what, text);
    return (int)value;
}

static bool is_replaceable(const char *path)
{
    struct stat status;
    return lstat(path, &status) || S_ISREG(status.st_mode);
}

void fabric_check_writable(const char *path)
{
    char *copy = weft_duplicate_text(path);
    if (is_replaceable(path) && access(dirname(copy), W_OK))
        fabric_refuse(path, 0, "cannot write: %s", strerror(errno));
    free(copy);
}

fabric_writer fabric_writer_open(const char *path)
{
    fabric_writer writer = {path, is_replaceable(path) ? weft_format("%s.%d.part", path, getpid()) : NULL};
    writer.file = writer.draft ? fopen(writer.draft, "wx") : fopen(path, "w");
    if (!writer.file)
        fabric_refuse(path, 0, "cannot write: %s", strerror(errno));
    return writer;
}

void fabric_writer_commit(fabric_writer *writer)
{
    bool failed = ferror(writer->file);
    if (fclose(writer->file) || failed || (writer->draft && rename(writer->draft, writer->path))) {
        int error = errno;
        if (writer->draft)
            unlink(writer->draft);
        fabric_refuse(writer->path, 0, "cannot write: %s", strerror(error));
    }
    free(writer->draft);
}
