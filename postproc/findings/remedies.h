/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * remedies.h - what to try about each obstacle, with the settings that bear on it.
 */
#ifndef FINDINGS_REMEDIES_H
#define FINDINGS_REMEDIES_H

#include "model/obstacles.h"

/* NULL for one that is never a stall's. */
const char *remedy_for(enum obstacle obstacle);

#endif
