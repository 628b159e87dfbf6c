#include "mpi/attribute.h"

#include "mpi/api.h"

/* Keys are numbered from here, above the predefined ones of every ABI. */
enum { FIRST_KEY = 4096 };

typedef struct {
    weft_object object;
    _Atomic int references; /* the user's, and one for each attribute */
    bool freed;
    weft_kind serves;
    weft_copy_callback copy;
    weft_delete_callback delete;
    void *extra;
    bool takes_numbers; /* its callbacks are Fortran's */
} key;

/* A subject's list has the newest first. */
typedef struct weft_attribute {
    struct weft_attribute *next;
    key *key;
    void *value;
    bool is_number; /* Fortran set it, so C sees the address of the value */
} attribute;

/* Guards the lists. It is never held during a callback, which may use attributes itself. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static int number_of(key *k) { return FIRST_KEY + weft_object_index(&k->object); }

static void drop(key *k)
{
    if (--k->references)
        return;
    weft_object_retire(&k->object);
    free(k);
}

static int find_key(int number, weft_kind kind, key **found)
{
    *found = weft_object_find(WEFT_KIND_KEYVAL, (int64_t)number - FIRST_KEY);
    if (!*found)
        return WEFT_FAIL(WEFT_ERR_KEYVAL, "the key is %d, which is predefined, freed or was never made", number);
    if ((*found)->serves != kind)
        return WEFT_FAIL(WEFT_ERR_KEYVAL, "the key %d was made for another kind of object", number);
    return WEFT_SUCCESS;
}

int weft_mpi_create_keyval(weft_copy_callback copy, weft_delete_callback delete, int *number, void *extra, int kind)
{
    key *k = WEFT_NEW(key);
    *k = (key){{.kind = WEFT_KIND_KEYVAL}, 1, false, (weft_kind)kind, copy, delete, extra};
    *number = number_of(k);
    return WEFT_SUCCESS;
}

int weft_mpi_free_keyval(int *number, int kind)
{
    key *k;
    WEFT_TRY(find_key(*number, (weft_kind)kind, &k));
    if (!k->freed) {
        k->freed = true;
        drop(k);
    }
    *number = WEFT_KEYVAL_INVALID;
    return WEFT_SUCCESS;
}

static attribute **place_of(weft_subject *subject, const key *k)
{
    attribute **place = &subject->attributes;
    while (*place && (*place)->key != k)
        place = &(*place)->next;
    return place;
}

static void *value_of(attribute *a, bool as_number) { return a->is_number && !as_number ? &a->value : a->value; }

static bool look_up(weft_subject *subject, const key *k, bool as_number, void **value)
{
    pthread_mutex_lock(&mutex);
    attribute *found = *place_of(subject, k);
    if (found)
        *value = value_of(found, as_number);
    pthread_mutex_unlock(&mutex);
    return found;
}

static void add(weft_subject *subject, key *k, void *value, bool is_number)
{
    attribute *added = WEFT_NEW(attribute);
    k->references++;
    pthread_mutex_lock(&mutex);
    *added = (attribute){subject->attributes, k, value, is_number};
    subject->attributes = added;
    pthread_mutex_unlock(&mutex);
}

static int callback_failed(int code, const char *role)
{
    return WEFT_FAIL(code, "an attribute's %s callback returned %d", role, code);
}

static int remove_attribute(weft_subject *subject, key *k)
{
    void *value;
    if (!look_up(subject, k, k->takes_numbers, &value))
        return WEFT_SUCCESS;
    int code = k->delete.call(k->delete.function, subject, number_of(k), value, k->extra);
    if (code)
        return callback_failed(code, "delete");
    pthread_mutex_lock(&mutex);
    attribute **place = place_of(subject, k), *removed = *place;
    if (removed)
        *place = removed->next;
    pthread_mutex_unlock(&mutex);
    if (removed)
        drop(k);
    free(removed);
    return WEFT_SUCCESS;
}

int weft_mpi_set_attr(weft_subject *subject, int number, void *value)
{
    key *k;
    WEFT_TRY(find_key(number, subject->object.kind, &k));
    k->references++;
    int error = remove_attribute(subject, k);
    if (!error)
        add(subject, k, value, false); /* NOLINT(clang-analyzer-unix.Malloc): the reference above keeps it */
    drop(k);
    return error;
}

int weft_mpi_get_attr(weft_subject *subject, int number, void *value, int *flag)
{
    key *k;
    WEFT_TRY(find_key(number, subject->object.kind, &k));
    *flag = look_up(subject, k, false, value);
    return WEFT_SUCCESS;
}

int weft_mpi_delete_attr(weft_subject *subject, int number)
{
    key *k;
    WEFT_TRY(find_key(number, subject->object.kind, &k));
    return remove_attribute(subject, k);
}

void weft_keyval_take_numbers(int number)
{
    key *k = weft_object_find(WEFT_KIND_KEYVAL, (int64_t)number - FIRST_KEY);
    k->takes_numbers = true;
}

void weft_attribute_make_number(weft_subject *subject, int number)
{
    pthread_mutex_lock(&mutex);
    attribute *found = *place_of(subject, weft_object_find(WEFT_KIND_KEYVAL, (int64_t)number - FIRST_KEY));
    if (found)
        found->is_number = true;
    pthread_mutex_unlock(&mutex);
}

bool weft_attribute_as_number(weft_subject *subject, int number, void **value)
{
    return look_up(subject, weft_object_find(WEFT_KIND_KEYVAL, (int64_t)number - FIRST_KEY), true, value);
}

int weft_attributes_clear(weft_subject *subject)
{
    while (subject->attributes)
        WEFT_TRY(remove_attribute(subject, subject->attributes->key));
    return WEFT_SUCCESS;
}

/* Forgets whatever the delete callbacks refuse to delete. */
static void discard_all(weft_subject *subject)
{
    while (weft_attributes_clear(subject)) {
        attribute *stubborn = subject->attributes;
        subject->attributes = stubborn->next;
        drop(stubborn->key);
        free(stubborn);
    }
}

int weft_attributes_copy(weft_subject *from, weft_subject *to)
{
    WEFT_VECTOR(attribute) old = {0};
    pthread_mutex_lock(&mutex);
    for (const attribute *a = from->attributes; a; a = a->next) {
        a->key->references++;
        WEFT_PUSH(&old, *a);
    }
    pthread_mutex_unlock(&mutex);
    int code = WEFT_SUCCESS;
    for (int64_t i = old.count - 1; i >= 0; i--) {
        attribute *a = &old.items[i];
        key *k = a->key;
        void *value = value_of(a, k->takes_numbers), *copy = NULL;
        int keep = 0;
        if (!code)
            code = k->copy.call(k->copy.function, from, number_of(k), k->extra, value, &copy, &keep);
        if (!code && keep) /* an exact copy stays in the language of the original */
            add(to, k, copy == value ? a->value : copy, copy == value ? a->is_number : k->takes_numbers);
        drop(k);
    }
    free(old.items);
    if (!code)
        return WEFT_SUCCESS;
    discard_all(to);
    return callback_failed(code, "copy");
}
