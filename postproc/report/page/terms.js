// SPDX-License-Identifier: GPL-2.0-or-later
// terms.js - what the page's words mean.
"use strict";

const REASON_TERMS = {
  cpu: "running in the kernel",
  cpu_wait: "ready to run, with no CPU or over its cgroup's CPU limit",
  reclaim: "freeing or compacting memory, or swapping in",
  dirty_limit: "paused for dirtying too many pages",
  io_limit: "waiting for I/O that a cgroup's limit held back",
  queued: "waiting for a request that no disk had been given yet",
  data: "waiting for a disk to move data or metadata",
  flush: "waiting for a disk to empty its cache",
  journal: "waiting for a commit or a log write, or for room in the journal",
  page_writeback: "waiting for a page that was being written for someone else",
  lock: "waiting for an inode, directory, mapping or file lock",
  frozen: "waiting for a frozen file system or queue",
  network: "waiting for a server",
  fuse: "waiting for a FUSE daemon",
  unexplained: "doing what the capture cannot tell",
};

const TERMS = {
  Calls: "Calls that ended, and faults on mapped files that slept.",
  Errors: "Those that failed, as does a lookup of a name that is not there.",
  Read: "Bytes that calls returned.",
  Hit: "The share of those that were in the cache before the call or its readahead fetched them.",
  Written: "Bytes that calls accepted.",
  Syncs: "Calls such as fsync.",
  "From disk": "Bytes read from the bottom devices, or from a server, readahead included.",
  "To disk": "Bytes written to those, counted to whoever dirtied them. A file's are its data " +
      "alone; other rows include the journal and metadata.",
  Journal: "Bytes of the commits that it waited for.",
  Time: "All durations added up, so it can exceed the clock's time.",
  Mostly: "The reason that took most of that time.",
  Queued: "The mean time from the queue to the driver.",
  Backlog: "The mean wait before it was sent.",
  p50: "Half took no longer. ≈ marks an estimate, which can be a fifth off. For an RPC, this and " +
      "the next two are of the round trip.",
  p99: "99 in 100 took no longer.",
  Max: "The longest.",
  Unfinished: "Not seen to end, and so in no other column.",
  "In progress": "The time so far of calls that had not ended by the end of the selection.",
  Resent: "Retransmissions.",
  Durable: "Whether it would outlive a crash.",
  Source: "Where the bytes came from.",
  Storage: "The share of the span in which a storage call was in progress.",
  "lighter": "Those that lead in no column share one row.",
  "partial": "The capture has so many that some of its I/O may have gone into a shared row.",
  stacked: "The device passes its I/O on, so its bytes are counted again further down.",
  exact: "The kernel's records tie it to the call.",
  inferred: "It is tied to the call by time or place alone.",
  "held by": "Whoever ended or caused the wait. A line under it says who held that one up in turn.",
};

function termsBox(words) {
  const entry = word => [html("dt", {}, word), html("dd", {}, TERMS[word])];

  return html(
      "details", {class: "terms"}, html("summary", {}, "What these words mean"),
      html("dl", {}, words.filter(word => word in TERMS).map(entry)));
}
