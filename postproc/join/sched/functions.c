/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * functions.c - the table from kernel functions to obstacles.
 *
 * A stack is read from the inside out. An inner function says what kind of wait it is, and outer
 * ones say what that is for. Any function may have been inlined, so each rule lists several, from
 * every supported kernel.
 */
#include "join/sched/functions.h"

#include <fnmatch.h>
#include <glib.h>
#include <string.h>

#include "base/alloc.h"

/* What is known so far: an obstacle, or one of these. */
enum {
	LOCKING = OBSTACLE_COUNT, /* the next function says which lock */
	NO_PAGE,                  /* for the disk, and for no page of a file, whoever asked */
	START,
	ANY,
};

#define O(id) OBSTACLE_##id

/* So many functions in, what has not begun to be a known wait is none. */
#define LATEST_START 4U

static const char scheduler[] =
	"__schedule schedule schedule_* io_schedule* preempt_schedule* *cond_resched "
	"finish_task_switch __switch_to* bit_wait* __wait_on_bit* out_of_line_wait_on_bit* "
	"wait_for_common* wait_for_completion* __wait_for_common wait_woken "
	"try_to_wake_up ttwu_* *wake_up* *wake_function complete complete_all swake_up* "
	"__traceiter_* stack_trace_save save_stack_trace* arch_stack_walk";

static const struct rule {
	int from, to;
	const char *patterns;
} rules[] = {
	{ ANY, O(MEMORY_MAX), "try_to_free_mem_cgroup_pages *mem_cgroup_handle_over_high" },
	{ ANY, O(HOST_MEMORY), "try_to_free_pages throttle_direct_reclaim" },
	{ START, O(HOST_MEMORY), "reclaim_throttle congestion_wait wait_iff_congested" },
	{ ANY, O(COMPACTION), "try_to_compact_pages" },
	{ START, O(COMPACTION), "*migration_entry_wait*" },
	{ ANY, O(SWAP), "do_swap_page shmem_swapin_*" },
	{ ANY, O(HOST_DIRTY), "balance_dirty_pages" },
	{ START, O(HOST_DIRTY), "balance_dirty_pages_*" },

	{ ANY, O(COMMIT),
	  "jbd2_log_wait_commit ext4_fc_commit jbd2_fc_begin_commit xfs_log_force* "
	  "__xfs_log_force* "
	  "_xfs_log_force* xlog_cil_force_* xlog_wait_on_iclog xlog_force_lsn" },
	{ ANY, O(JOURNAL_SPACE),
	  "__jbd2_log_wait_for_space jbd2_log_do_checkpoint xlog_grant_head_wait "
	  "xlog_state_get_iclog_space" },
	/* A freeze or an unmount empties the journal, however much room it has. */
	{ O(JOURNAL_SPACE), O(DISK), "jbd2_journal_flush jbd2_journal_destroy" },
	{ START, O(JOURNAL_SPACE), "xlog_grant_head_check xfs_log_reserve xfs_log_regrant" },
	{ START, O(TRANSACTION),
	  "wait_transaction_* add_transaction_credits start_this_handle jbd2_journal_wait_updates "
	  "jbd2_journal_lock_updates jbd2_journal_commit_transaction xlog_cil_commit "
	  "xlog_cil_push_background xfs_log_commit_cil wait_current_trans" },
	{ LOCKING, O(TRANSACTION), "xlog_cil_commit xfs_log_commit_cil" },
	{ START, O(COMMIT), "jbd2_journal_stop wait_for_commit wait_log_commit btrfs_sync_log" },
	{ ANY, O(COMMIT), "btrfs_commit_transaction" },
	{ ANY, O(JOURNAL_BUFFER),
	  "do_get_write_access *xfs_iunpin_wait xfs_buf_wait_unpin xfs_extent_busy_flush" },
	{ O(COMMIT), O(JOURNAL_BUFFER), "xfs_buf_lock" },

	{ START, O(FREEZE), "percpu_rwsem_wait __percpu_down_read __sb_start_write" },
	{ O(FREEZE), O(KERNEL_LOCK), "ext4_writepages *lock_inode *lease* locks_* *cgroup*" },
	{ LOCKING, O(FREEZE), "__percpu_down_read __sb_start_write" },
	{ START, O(FROZEN_QUEUE), "blk_queue_enter __bio_queue_enter blk_mq_queue_enter" },

	{ START, O(FILE_LOCK),
	  "locks_lock_inode_wait flock_lock_* posix_lock_* do_lock_file_wait fcntl_setlk* "
	  "__break_lease nfs4_retry_setlk nlmclnt_block nlmclnt_wait" },
	{ START, O(DIRECTORY_LOCK), "d_alloc_parallel d_wait_lookup" },
	{ START, LOCKING, "rwsem_down_* *mutex_lock* down down_* __down* rwbase_* rt_mutex_*" },
	{ LOCKING, LOCKING, "*rwsem_down_* *mutex_lock* down down_* __down* rwbase_* rt_mutex_*" },
	{ LOCKING, O(BUFFER_LOCK), "xfs_buf_lock" },
	{ LOCKING, O(POSITION_LOCK), "*fdget_pos" },
	{ LOCKING, O(DIRECTORY_LOCK),
	  "*lookup_slow walk_component open_last_lookups path_openat do_last filename_create "
	  "kern_path_create do_unlinkat do_rmdir vfs_rmdir iterate_dir vfs_readdir lock_rename* "
	  "lock_two_directories do_renameat2" },
	{ O(INODE_LOCK), O(DIRECTORY_LOCK), "xfs_dir_lookup xfs_readdir xfs_create" },
	{ LOCKING, O(MAPPING_LOCK),
	  "vm_mmap_pgoff do_user_addr_fault lock_mm_and_find_vma *do_page_fault *get_user_pages* "
	  "*gup_* __mm_populate *sys_msync" },
	{ LOCKING, O(INODE_LOCK),
	  "*_write_iter *_read_iter *_aio_write *_aio_read *_write_checks ext4_file_write "
	  "xfs_ilock* xfs_lock_* btrfs_inode_lock nfs_start_io_* do_truncate *_setattr "
	  "*_fallocate *_punch_hole chmod_common chown_common *_utimes utimes_common vfs_*xattr "
	  "vfs_unlink vfs_rename vfs_link lock_two_nondirectories ext4_*map_blocks "
	  "ext4_da_get_block_prep page_cache_ra_* filemap_fault filemap_get_pages" },
	/* xfs_ilock() ends in a jump, and so leaves no frame. */
	{ LOCKING, O(INODE_LOCK),
	  "xfs_vn_update_time xfs_*_iomap_begin xfs_bmap_punch_delalloc_range "
	  "xfs_can_free_eofblocks" },

	{ START, O(TAGS), "blk_mq_get_tag bt_get get_request" },
	{ START, O(WBT), "rq_qos_wait *wbt_wait" },
	{ ANY, O(IO_COST), "*blkcg_iolatency_throttle ioc_rqos_throttle blkcg_maybe_throttle_*" },

	{ START, O(BUFFER_LOCK), "__lock_page* __folio_lock* __lock_buffer" },
	{ START, O(DISK),
	  "bit_wait_io wait_on_page_bit* folio_wait_bit* __wait_on_buffer dio_await_completion "
	  "*blockdev_direct_IO *iomap_dio_rw *blkdev_direct_IO* submit_bio_wait blk_io_schedule "
	  "blk_wait_io" },
	{ START, NO_PAGE, "xfs_buf_iowait *xfs_buf_submit* _xfs_buf_read *inode_dio_wait" },
	{ O(DISK), O(BUFFER_LOCK), "__lock_page* __folio_lock* __wait_on_bit_lock" },
	{ O(DISK), O(WRITEBACK),
	  "wait_on_page_writeback* folio_wait_writeback* truncate_inode_pages_range "
	  "invalidate_inode_pages2_range" },
	{ O(DISK), O(STABLE_PAGE), "wait_for_stable_page folio_wait_stable" },
	{ O(WRITEBACK), O(STABLE_PAGE),
	  "wait_for_stable_page folio_wait_stable *write_begin* *_mkwrite generic_perform_write "
	  "iomap_file_buffered_write" },
	{ O(WRITEBACK), O(DISK),
	  "*fdatawait* write_cache_pages writeback_iter *writepages mpage_prepare_extent_to_map" },
	{ O(DISK), O(WRITEBACK), "xfs_setattr_size" },
	{ O(DISK), O(FILE_DATA), "*_inode_data_buffers" },
	{ O(DISK), O(FLUSH), "blkdev_issue_flush" },
	{ START, O(FLUSH), "blkdev_issue_flush" },
	{ START, O(FLUSHER),
	  "wb_wait_for_completion sync_inodes_sb *inode_wait_for_writeback *writeback_inodes_sb*" },

	{ START, O(SERVER),
	  "rpc_wait_bit_killable __rpc_execute nfs_wait_* wait_on_commit nfs4_delay* "
	  "nfs4_wait_clnt_recover nfs_direct_wait nfs_file_direct_* ptlrpc_set_wait ceph_mdsc_* "
	  "wait_for_response" },
	{ O(DISK), O(SERVER), "nfs_*" },
	{ NO_PAGE, O(SERVER), "nfs_*" },
	{ START, O(DAEMON),
	  "request_wait_answer *fuse_get_req *fuse_request_send *fuse_simple_request" },
};

/* Patterns are separated by spaces. */
static bool matches(const char *patterns, const char *name)
{
	char pattern[64];

	for (size_t length; *patterns; patterns += length + (patterns[length] == ' ')) {
		length = strcspn(patterns, " ");
		g_strlcpy(pattern, patterns, MIN(length + 1, sizeof(pattern)));
		if (fnmatch(pattern, name, 0) == 0)
			return true;
	}
	return false;
}

static int step(int state, const char *name, bool may_start)
{
	for (const struct rule *rule = rules; rule < rules + ARRAY_SIZE(rules); rule++) {
		if ((rule->from == ANY || (rule->from == state && (state != START || may_start))) &&
		    matches(rule->patterns, name))
			return rule->to;
	}
	return state == LOCKING ? O(KERNEL_LOCK) : state;
}

enum obstacle functions_classify(char *const *functions, const char **telling)
{
	unsigned depth = 0;
	int state = START;

	*telling = NULL;
	for (; *functions; functions++) {
		/* The compiler adds suffixes such as .isra.0. */
		g_autofree char *name = g_strndup(*functions, strcspn(*functions, ". "));

		if (!matches(scheduler, name)) {
			state = step(state, name, depth++ < LATEST_START);
			if (!*telling && state != LOCKING)
				*telling = *functions;
		} else if (state != LOCKING) {
			state = step(state, name, !depth);
		}
	}
	if (state == LOCKING)
		return O(KERNEL_LOCK);
	if (state == NO_PAGE)
		return O(DISK);
	return state == START ? O(UNKNOWN) : (enum obstacle)state;
}

const char *functions_system_call(char *const *functions)
{
	for (; *functions; functions++) {
		const char *mark = strstr(*functions, "sys_");

		if (matches("__*_sys_* sys_* compat_sys_*", *functions) && mark)
			return mark + strlen("sys_");
		if (matches("SyS_* SYSC_*", *functions))
			return strchr(*functions, '_') + 1;
	}
	return NULL;
}
