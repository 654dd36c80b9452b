/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * json_report.h - the findings and blind spots, for scripts.
 */
#ifndef REPORT_JSON_REPORT_H
#define REPORT_JSON_REPORT_H

#include <stdio.h>

#include "findings/diagnosis.h"

void json_report_write(FILE *out, const struct diagnosis *d);

#endif
