# SPDX-License-Identifier: GPL-2.0-or-later
"""Build QEMU guests, compile SystemTap modules for them, and run scripts in them."""
