/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * advice.h - what to try about a finding, chosen by its evidence.
 */
#ifndef FINDINGS_ADVICE_H
#define FINDINGS_ADVICE_H

#include "findings/kinds.h"

const char *advice_for(const struct finding *f);

#endif
