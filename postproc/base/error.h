/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * error.h - describe a fault where it is found, and print it once in main.
 */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

struct error {
	char text[8192]; /* room for a path of PATH_MAX and its cause */
};

/* Both return -1. error_wrap puts its text and ": " before what is already there. */
int error_set(struct error *err, const char *format, ...) __attribute__((format(printf, 2, 3)));
int error_wrap(struct error *err, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
