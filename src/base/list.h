/* Intrusive, circular, doubly linked lists. A list's head is a node of its own. */
#pragma once

#include "base/compiler.h"

typedef struct weft_node {
    struct weft_node *next, *previous;
} weft_node;

/* Visits each node; the body may remove the one being visited. */
#define WEFT_LIST_EACH(node, list) \
    for (weft_node *node = (list)->next, *node##_next = node->next; node != (list); \
         node = node##_next, node##_next = node->next)

WEFT_INLINE void weft_list_init(weft_node *list) { list->next = list->previous = list; }
WEFT_INLINE bool weft_list_empty(const weft_node *list) { return list->next == list; }

WEFT_INLINE void weft_list_append(weft_node *list, weft_node *node)
{
    weft_node *last = list->previous;
    node->next = list;
    node->previous = last;
    last->next = node;
    list->previous = node;
}

WEFT_INLINE void weft_list_remove(weft_node *node)
{
    weft_node *next = node->next, *previous = node->previous;
    previous->next = next;
    next->previous = previous;
}
