/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * translator.h - what SystemTap's translator puts around embedded C, for clang-tidy.
 *
 * The runtime itself is the real one.
 */

/* The analyzer takes a paravirtual call for the use of an unset variable, and stops there. */
#undef CONFIG_PARAVIRT
#undef CONFIG_PARAVIRT_XXL
#undef CONFIG_PARAVIRT_SPINLOCKS

#define STAP_VERSION(major, minor) (((major) << 8) + (minor))
#define STAP_COMPAT_VERSION STAP_VERSION(4, 8)
#define STP_PR_STAPUSR 0x2
#define STP_PR_STAPSYS 0x4
#define STP_PR_STAPDEV 0x8
#define STP_PRIVILEGE STP_PR_STAPDEV

static void systemtap_module_refresh(const char *module);

#include "runtime_defines.h"

#include "runtime.h"

extern struct stap_probe {
	const char *pp;
	unsigned int cond_enabled;
} stap_probes[2];
extern atomic_t need_module_refresh;

atomic_t *skipped_count(void);
void use_result(const void *result);
__printf(1, 2) __noreturn void STAP_ERROR(const char *format, ...);

#define STAP_RETURN(...) return use_result((const void *)(__VA_ARGS__ + 0))
