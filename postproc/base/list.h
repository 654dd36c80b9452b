/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * list.h - intrusive, circular, doubly linked lists.
 *
 * A head needs list_init. A zeroed node counts as unlinked, and removing it does nothing.
 */
#ifndef BASE_LIST_H
#define BASE_LIST_H

#include <stdbool.h>
#include <stddef.h>

struct list {
	struct list *prev, *next;
};

#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

/* The body may remove the node that it is given, and no other. */
/* NOLINTBEGIN(bugprone-macro-parentheses): node is a name to declare */
#define list_each(node, head)                                                                      \
	for (struct list *node = (head)->next, *node##_next = node->next; node != (head);          \
	     node = node##_next, node##_next = node->next)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline void list_init(struct list *head)
{
	head->prev = head->next = head;
}

static inline bool list_empty(const struct list *head)
{
	return head->next == head;
}

static inline bool list_linked(const struct list *node)
{
	return node->next != NULL;
}

static inline void list_append(struct list *head, struct list *node)
{
	node->prev = head->prev;
	node->next = head;
	head->prev->next = node;
	head->prev = node;
}

static inline void list_remove(struct list *node)
{
	if (!node->next)
		return;
	node->prev->next = node->next;
	node->next->prev = node->prev;
	node->prev = node->next = NULL;
}

/* Removes and returns the first node of a list that is not empty. */
static inline struct list *list_pop(struct list *head)
{
	struct list *node = head->next;

	head->next = node->next;
	node->next->prev = head;
	node->prev = node->next = NULL;
	return node;
}

/* Moves a node, linked or not, to the end. */
static inline void list_move_last(struct list *head, struct list *node)
{
	if (head->prev == node)
		return;
	list_remove(node);
	list_append(head, node);
}

#endif
