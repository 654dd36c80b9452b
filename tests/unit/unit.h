/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * unit.h - cmocka, after the headers that it needs.
 */
#ifndef UNIT_H
#define UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#endif
