#include "mpi/errors.h"

#include <stdio.h>

#include "mpi/api.h"
#include "mpi/comm.h"
#include "mpi/tool/tool.h"

weft_errhandler weft_errhandler_ERRORS_ARE_FATAL = {.object = WEFT_PREDEFINED(WEFT_KIND_ERRHANDLER)};
weft_errhandler weft_errhandler_ERRORS_ABORT = {.object = WEFT_PREDEFINED(WEFT_KIND_ERRHANDLER)};
weft_errhandler weft_errhandler_ERRORS_RETURN = {.object = WEFT_PREDEFINED(WEFT_KIND_ERRHANDLER)};

/* Guards the subjects' handlers and the user's codes. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static weft_errhandler *hold(weft_errhandler *errhandler)
{
    if (errhandler && !weft_is_predefined(&errhandler->object))
        errhandler->references++;
    return errhandler;
}

void weft_errhandler_drop(weft_errhandler *errhandler)
{
    if (!errhandler || weft_is_predefined(&errhandler->object) || --errhandler->references)
        return;
    weft_object_retire(&errhandler->object);
    free(errhandler);
}

static weft_errhandler *held_handler_of(const weft_subject *subject)
{
    pthread_mutex_lock(&mutex);
    weft_errhandler *errhandler = hold(subject->errhandler);
    pthread_mutex_unlock(&mutex);
    return errhandler;
}

void weft_subject_inherit_errhandler(weft_subject *subject, const weft_subject *parent)
{
    subject->errhandler = held_handler_of(parent);
}

int weft_mpi_create_errhandler(weft_errhandler_callback callback, weft_errhandler **errhandler, int kind)
{
    *errhandler = WEFT_NEW(weft_errhandler);
    **errhandler = (weft_errhandler){{.kind = WEFT_KIND_ERRHANDLER}, 1, (weft_kind)kind, callback};
    return WEFT_SUCCESS;
}

static bool serves(const weft_errhandler *errhandler, weft_kind kind)
{
    return !errhandler || !errhandler->serves || errhandler->serves == kind;
}

int weft_errhandler_check(const weft_errhandler *errhandler, weft_kind kind)
{
    return serves(errhandler, kind) ? WEFT_SUCCESS
                                    : WEFT_FAIL(WEFT_ERR_ERRHANDLER, "errhandler was made for another kind of object");
}

int weft_mpi_set_errhandler(weft_subject *subject, weft_errhandler *errhandler)
{
    WEFT_TRY(weft_errhandler_check(errhandler, subject->object.kind));
    pthread_mutex_lock(&mutex);
    weft_errhandler *old = subject->errhandler;
    subject->errhandler = hold(errhandler);
    pthread_mutex_unlock(&mutex);
    weft_errhandler_drop(old);
    return WEFT_SUCCESS;
}

int weft_mpi_get_errhandler(weft_subject *subject, weft_errhandler **errhandler)
{
    weft_errhandler *own = held_handler_of(subject);
    *errhandler = own ? own : &weft_errhandler_ERRORS_ARE_FATAL;
    return WEFT_SUCCESS;
}

int weft_mpi_errhandler_free(weft_errhandler **errhandler)
{
    weft_errhandler_drop(*errhandler);
    *errhandler = NULL;
    return WEFT_SUCCESS;
}

/* The user's classes and codes, numbered from after WEFT_ERR_LASTCODE. A removed one has class 0. */
typedef struct {
    int class;
    char *text;
} user_code;

static WEFT_VECTOR(user_code) user_codes;
int weft_last_error_class = WEFT_ERR_LASTCODE;

static user_code *find_code(int code)
{
    int64_t index = (int64_t)code - WEFT_ERR_LASTCODE - 1;
    return index >= 0 && index < user_codes.count && user_codes.items[index].class ? &user_codes.items[index] : NULL;
}

/* Returns the class of CODE, or -1 if it has none, and puts its meaning in TEXT. */
static int describe(int code, char text[WEFT_MAX_ERROR_STRING])
{
    const char *meaning = code < WEFT_ERROR_CLASS_COUNT ? weft_error_meaning(code) : weft_tool_error_meaning(code);
    pthread_mutex_lock(&mutex);
    const user_code *user = find_code(code);
    int class = meaning || code == WEFT_ERR_LASTCODE ? code : user ? user->class : -1;
    weft_copy_text(text, WEFT_MAX_ERROR_STRING, meaning ? meaning : user && user->text ? user->text : "");
    pthread_mutex_unlock(&mutex);
    return class;
}

static _Noreturn void end_job(int code)
{
    static const char *const names[] = {"SUCCESS",
#define X(name, meaning) "ERR_" #name,
                                        WEFT_ERROR_CLASSES(X)
#undef X
    };
    char meaning[WEFT_MAX_ERROR_STRING];
    int class = describe(code, meaning);
    if (class > 0 && class < WEFT_ERROR_CLASS_COUNT)
        weft_fatal(class, "%s (MPI_%s)", weft_error_cause(code) ? weft_error_cause(code) : meaning, names[class]);
    weft_fatal(WEFT_ERR_OTHER, "error code %d%s%s", code, *meaning ? ": " : "", meaning);
}

static _Thread_local weft_errhandler *given_handler;

int weft_raise_later_on(weft_errhandler *errhandler, weft_kind kind, int code)
{
    if (code && serves(errhandler, kind))
        given_handler = hold(errhandler);
    return code;
}

int weft_raise(void *subject, int code)
{
    weft_errhandler *errhandler = given_handler;
    given_handler = NULL;
    /* MPI 4 moved errors that have no object from MPI_COMM_WORLD to MPI_COMM_SELF. Older programs handle the first. */
    if (!subject && !errhandler)
        subject = weft_comm_COMM_SELF.subject.errhandler ? &weft_comm_COMM_SELF : &weft_comm_COMM_WORLD;
    if (!errhandler)
        errhandler = held_handler_of(subject);
    if (!errhandler || errhandler == &weft_errhandler_ERRORS_ARE_FATAL || errhandler == &weft_errhandler_ERRORS_ABORT)
        end_job(code);
    if (errhandler->callback.function)
        errhandler->callback.call(errhandler->callback.function, subject, &code);
    weft_errhandler_drop(errhandler);
    return code;
}

int weft_mpi_call_errhandler(weft_subject *subject, int code)
{
    weft_error_record(WEFT_SUCCESS, "%s", ""); /* an earlier cause has nothing to do with this */
    weft_raise(subject, code);
    return WEFT_SUCCESS;
}

static int not_a_code(int code)
{
    return WEFT_FAIL(WEFT_ERR_ARG, "%d is not an error code that this call accepts", code);
}

int weft_mpi_error_class(int code, int *class)
{
    char text[WEFT_MAX_ERROR_STRING];
    return (*class = describe(code, text)) < 0 ? not_a_code(code) : WEFT_SUCCESS;
}

int weft_mpi_error_string(int code, char *text, int *length)
{
    if (describe(code, text) < 0)
        return not_a_code(code);
    size_t end = strlen(text);
    if (weft_error_cause(code) && code < WEFT_ERROR_CLASS_COUNT)
        snprintf(text + end, WEFT_MAX_ERROR_STRING - end, ": %s", weft_error_cause(code));
    *length = (int)strlen(text);
    return WEFT_SUCCESS;
}

/* CLASS is 0 for a new class. */
static int add_code(int class)
{
    pthread_mutex_lock(&mutex);
    int code = WEFT_ERR_LASTCODE + 1 + (int)user_codes.count;
    WEFT_PUSH(&user_codes, (user_code){class ? class : code, NULL});
    if (!class)
        weft_last_error_class = code;
    pthread_mutex_unlock(&mutex);
    return code;
}

int weft_mpi_add_error_class(int *class)
{
    *class = add_code(0);
    return WEFT_SUCCESS;
}

int weft_mpi_add_error_code(int class, int *code)
{
    char text[WEFT_MAX_ERROR_STRING];
    if (class <= 0 || describe(class, text) != class)
        return WEFT_FAIL(WEFT_ERR_ARG, "errorclass is %d, which is not an error class", class);
    *code = add_code(class);
    return WEFT_SUCCESS;
}

static int set_text(int code, const char *text)
{
    pthread_mutex_lock(&mutex);
    user_code *user = find_code(code);
    if (user) {
        free(user->text);
        user->text = text ? weft_duplicate_text(text) : NULL;
    }
    pthread_mutex_unlock(&mutex);
    return user ? WEFT_SUCCESS : not_a_code(code);
}

int weft_mpi_add_error_string(int code, const char *text) { return set_text(code, text); }
int weft_mpi_remove_error_string(int code) { return set_text(code, NULL); }

static int remove_locked(int code, bool is_class)
{
    user_code *user = find_code(code);
    if (!user || (user->class == code) != is_class)
        return not_a_code(code);
    bool in_use = user->text;
    for (int64_t i = 0; i < user_codes.count; i++)
        in_use |= user_codes.items[i].class == code && &user_codes.items[i] != user;
    if (in_use)
        return WEFT_FAIL(WEFT_ERR_ARG, "%d still has a string, or codes of its own", code);
    user->class = 0;
    while (weft_last_error_class > WEFT_ERR_LASTCODE &&
           !(find_code(weft_last_error_class) && find_code(weft_last_error_class)->class == weft_last_error_class))
        weft_last_error_class--;
    return WEFT_SUCCESS;
}

static int remove_code(int code, bool is_class)
{
    pthread_mutex_lock(&mutex);
    int error = remove_locked(code, is_class);
    pthread_mutex_unlock(&mutex);
    return error;
}

int weft_mpi_remove_error_class(int class) { return remove_code(class, true); }
int weft_mpi_remove_error_code(int code) { return remove_code(code, false); }
