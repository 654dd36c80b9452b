/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * player.c - the threads of a replay, and its clocks.
 *
 * A worker runs a chain until that must wait for another chain or for long, so workers never wait
 * for each other. Each chain has a clock, which its pauses and the real time of its calls move on.
 * A call starts no sooner than its clock says. So a late wakeup shortens the next pause, and the
 * replayer's own delays do not add up.
 */
#include "replay/player.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "base/heap.h"
#include "base/text.h"
#include "replay/noise.h"
#include "replay/perform.h"

#define SECOND_NS 1000000000ULL
#define LONG_WAIT_NS (SECOND_NS / 20)
#define TICK_NS (SECOND_NS / 5)
#define SPARE_THREADS 16U     /* for chains that overlap on other storage, and did not as traced */
#define SPARE_DESCRIPTORS 64U /* besides one for each thread */
#define STACK_BYTES (256U << 10)
#define NOISE_PAGES 16384U
#define PAGE_BYTES 4096U

/* Of some calls: by the real time, and by their chains' clocks. */
struct spans {
	struct extent real;
	struct clock first, last;
};

#define NO_SPANS ((struct spans){ .real.start = UINT64_MAX, .first.ns = UINT64_MAX })

struct player {
	struct plan *plan;
	bool pauses;
	int root;
	GArray *workers;
	char *noise; /* that writes take their bytes from */
	uint64_t noise_pages, noise_bytes;
	uint64_t next_page, calls_made; /* atomic */

	/* The lock covers the rest, and the steps' and chains' fields that other chains change. */
	pthread_mutex_t lock;
	pthread_cond_t work, news; /* for the workers, and for the main thread */
	GQueue ready;              /* of chains */
	struct heap resting;       /* likewise, by their clocks */
	GQueue spent;              /* of handles that the job left to its exit to close */
	uint32_t unfinished;
	struct spans spans;
	const struct step *failed;
	int ending; /* may also be read atomically */
};

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * SECOND_NS + now.tv_nsec;
}

static struct timespec timespec_of(uint64_t ns)
{
	return (struct timespec){ (time_t)(ns / SECOND_NS), (long)(ns % SECOND_NS) };
}

static void *map_memory(uint64_t size_bytes)
{
	void *at =
		mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return at == MAP_FAILED ? NULL : at;
}

static void drop_buffer(struct chain *chain)
{
	if (chain->buffer)
		munmap(g_steal_pointer(&chain->buffer), chain->buffer_bytes);
}

/* Each time round the noise, buffered writes shift, so that their blocks are new ones. */
static void *buffer_for(struct player *p, struct chain *chain, const struct step *step)
{
	if (step->action == ACTION_READ && !chain->buffer && chain->buffer_bytes)
		chain->buffer = map_memory(chain->buffer_bytes);
	if (step->action != ACTION_WRITE)
		return chain->buffer;

	uint64_t page = __atomic_fetch_add(&p->next_page, step->size_bytes / PAGE_BYTES + 1,
					   __ATOMIC_RELAXED);
	uint64_t shift = step->flags & TRACED_DIRECT ? 0 : page / p->noise_pages % PAGE_BYTES;

	return p->noise + page % p->noise_pages * PAGE_BYTES + shift;
}

static void end_replay(struct player *p)
{
	g_atomic_int_set(&p->ending, 1);
	pthread_cond_broadcast(&p->work);
	pthread_cond_signal(&p->news);
}

static void make_ready(struct player *p, struct chain *chain)
{
	chain->parked = false;
	g_queue_push_tail(&p->ready, chain);
	pthread_cond_signal(&p->work);
}

static void catch_up(struct clock *clock, struct clock other)
{
	if (other.ns > clock->ns)
		*clock = other;
}

static void pause_for(const struct player *p, struct clock *clock, uint64_t ns)
{
	if (p->pauses)
		*clock = (struct clock){ add_capped(clock->ns, ns), clock->paused_ns + ns };
}

/* Returns false if the chain has been parked. */
static bool meet_needs(struct player *p, struct chain *chain, const struct step *step,
		       uint32_t number)
{
	pthread_mutex_lock(&p->lock);

	bool met = !step->waiting;

	catch_up(&chain->clock, step->ready);
	chain->next = number;
	chain->parked = !met;
	pthread_mutex_unlock(&p->lock);
	return met;
}

static void release_followers(struct player *p, const struct step *step, struct clock done)
{
	pthread_mutex_lock(&p->lock);
	for (uint32_t i = step->first_edge; i;) {
		const struct edge *edge = &g_array_index(p->plan->edges, struct edge, i);
		struct step *follower = plan_step(p->plan, edge->step);
		struct chain *chain = plan_chain(p->plan, follower->chain);

		catch_up(&follower->ready, done);
		if (!--follower->waiting && chain->parked && chain->next == edge->step)
			make_ready(p, chain);
		i = edge->next;
	}
	pthread_mutex_unlock(&p->lock);
}

/* Returns false if the chain has been put to rest. */
static bool wait_until_due(struct player *p, struct chain *chain, uint32_t number)
{
	struct timespec due = timespec_of(chain->clock.ns);
	uint64_t wait_ns = extent_size((struct extent){ now_ns(), chain->clock.ns });

	if (wait_ns <= LONG_WAIT_NS) {
		while (wait_ns && clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL))
			;
		return true;
	}
	pthread_mutex_lock(&p->lock);
	chain->next = number;
	heap_push(&p->resting, chain->clock.ns, number, chain);
	pthread_cond_signal(&p->news);
	pthread_mutex_unlock(&p->lock);
	return false;
}

static bool is_fatal(int64_t result)
{
	return result == -ENOSPC || result == -EDQUOT || result == -EIO || result == -EROFS ||
	       result == -EMFILE || result == -ENFILE || result == -ENOMEM || result == -EFAULT;
}

static void include(struct spans *whole, struct spans part)
{
	whole->real.start = MIN(whole->real.start, part.real.start);
	whole->real.end = MAX(whole->real.end, part.real.end);
	if (part.first.ns < whole->first.ns)
		whole->first = part.first;
	catch_up(&whole->last, part.last);
}

static void make_call(struct player *p, struct chain *chain, struct step *step, struct spans *spans)
{
	void *buffer = buffer_for(p, chain, step);
	struct clock due = chain->clock;
	uint64_t start_ns = now_ns();

	step->replayed_result = step_perform(step, p->root, buffer);
	step->replayed_ns = now_ns() - start_ns;
	chain->clock.ns += step->replayed_ns;
	include(spans, (struct spans){ extent_of(start_ns, step->replayed_ns), due, chain->clock });
	if (step->departure == DEPARTURE_LOCK && step->traced_ns > step->replayed_ns)
		pause_for(p, &chain->clock, step->traced_ns - step->replayed_ns);
	__atomic_fetch_add(&p->calls_made, !step->added, __ATOMIC_RELAXED);

	bool spent = step->handle && g_atomic_int_dec_and_test(&step->handle->uses) &&
		     step->handle->fd >= 0;

	if (!spent && !is_fatal(step->replayed_result))
		return;
	pthread_mutex_lock(&p->lock);
	if (spent) {
		g_queue_push_tail(&p->spent, step->handle);
		pthread_cond_signal(&p->news);
	}
	if (is_fatal(step->replayed_result) && !p->failed) {
		p->failed = step;
		end_replay(p);
	}
	pthread_mutex_unlock(&p->lock);
}

/* Returns true if the chain has ended. Otherwise another worker may have it already. */
static bool run_chain(struct player *p, struct chain *chain, uint32_t number, struct spans *spans)
{
	for (struct step *step; number; number = step->next) {
		step = plan_step(p->plan, number);
		if (g_atomic_int_get(&p->ending) ||
		    (step->has_needs && !meet_needs(p, chain, step, number)))
			return false;
		if (step->action == ACTION_PAUSE)
			pause_for(p, &chain->clock, step->traced_ns);
		else if (wait_until_due(p, chain, number))
			make_call(p, chain, step, spans);
		else
			return false;
		if (step->first_edge)
			release_followers(p, step, chain->clock);
	}
	drop_buffer(chain);
	return true;
}

static void *work(void *context)
{
	struct player *p = context;

	prctl(PR_SET_NAME, "replay");
	prctl(PR_SET_TIMERSLACK, 1);
	pthread_mutex_lock(&p->lock);
	while (!p->ending) {
		struct chain *chain = g_queue_pop_head(&p->ready);
		struct spans spans = NO_SPANS;

		if (!chain) {
			pthread_cond_wait(&p->work, &p->lock);
			continue;
		}

		uint32_t number = chain->next;

		pthread_mutex_unlock(&p->lock);

		bool ended = run_chain(p, chain, number, &spans);

		pthread_mutex_lock(&p->lock);
		include(&p->spans, spans);
		if (ended && !--p->unfinished)
			end_replay(p);
	}
	pthread_mutex_unlock(&p->lock);
	return NULL;
}

static int refuse(const char *needed, const char *what, const char *there, struct error *err)
{
	return error_set(err, "needs %s %s at once, and there can be %s", needed, what, there);
}

static int check_limits(const struct needs *needs, struct error *err)
{
	uint64_t memory_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * getpagesize();
	uint64_t descriptors = needs->descriptors + needs->threads + SPARE_DESCRIPTORS;
	struct rlimit files;

	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
	if (needs->threads > PLAYER_THREAD_LIMIT)
		return refuse(text_count(needs->threads).text, "threads",
			      text_count(PLAYER_THREAD_LIMIT).text, err);
	if (descriptors > files.rlim_max)
		return refuse(text_count(descriptors).text, "open files",
			      text_count(files.rlim_max).text, err);
	if (needs->memory_bytes > memory_bytes / 2)
		return refuse(text_bytes(needs->memory_bytes).text, "of buffers",
			      text_bytes(memory_bytes / 2).text, err);
	return 0;
}

static int start_workers(struct player *p, struct error *err)
{
	uint64_t needed = p->plan->needs.threads;
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	while (p->workers->len < MIN(needed + SPARE_THREADS, p->plan->chains->len) &&
	       pthread_create(&thread, &attributes, work, p) == 0)
		g_array_append_val(p->workers, thread);
	pthread_attr_destroy(&attributes);
	if (p->workers->len < needed)
		return refuse(text_count(needed).text, "threads", text_count(p->workers->len).text,
			      err);
	return 0;
}

int player_open(struct player **out, struct plan *plan, bool pauses, struct error *err)
{
	struct player *p = *out = xcalloc(1, sizeof(*p));
	pthread_condattr_t monotonic;

	p->plan = plan;
	p->pauses = pauses;
	p->workers = g_array_new(FALSE, FALSE, sizeof(pthread_t));
	p->spans = NO_SPANS;
	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&p->news, &monotonic);
	pthread_condattr_destroy(&monotonic);
	pthread_cond_init(&p->work, NULL);
	pthread_mutex_init(&p->lock, NULL);
	if (check_limits(&plan->needs, err) < 0)
		return -1;
	p->noise_pages = CLAMP(plan->written_pages, 1, NOISE_PAGES);
	p->noise_bytes = (p->noise_pages + plan->largest_write_bytes / PAGE_BYTES + 2) * PAGE_BYTES;
	p->noise = map_memory(p->noise_bytes);
	if (!p->noise)
		return error_set(err, "needs a buffer of %s: %s", text_bytes(p->noise_bytes).text,
				 strerror(errno));
	return start_workers(p, err);
}

/* The main thread wakes the chains that rest, and does what would hold up a worker. */
static void attend(struct player *p, struct watcher watcher)
{
	uint64_t due_ns = now_ns();

	while (p->resting.count && p->resting.entries[0].key <= due_ns + LONG_WAIT_NS / 10)
		make_ready(p, heap_pop(&p->resting));
	due_ns += TICK_NS;

	struct handle *spent = g_queue_pop_head(&p->spent);

	pthread_mutex_unlock(&p->lock);
	if (spent) {
		close(spent->fd);
		spent->fd = -1;
	}
	watcher.show(watcher.context, "replaying",
		     __atomic_load_n(&p->calls_made, __ATOMIC_RELAXED), p->plan->calls);
	pthread_mutex_lock(&p->lock);
	if (p->resting.count)
		due_ns = MIN(due_ns, p->resting.entries[0].key - LONG_WAIT_NS / 10);

	struct timespec due = timespec_of(due_ns);

	if (!p->ending && !p->spent.length)
		pthread_cond_timedwait(&p->news, &p->lock, &due);
}

static void join_workers(struct player *p)
{
	pthread_mutex_lock(&p->lock);
	end_replay(p);
	pthread_mutex_unlock(&p->lock);
	for (guint i = 0; i < p->workers->len; i++)
		pthread_join(g_array_index(p->workers, pthread_t, i), NULL);
	g_array_set_size(p->workers, 0);
}

int player_run(struct player *p, const struct root *root, struct watcher watcher,
	       struct replayed *out, struct error *err)
{
	noise_fill(&(uint64_t){ noise_seed() }, (uint64_t *)p->noise, p->noise_bytes);
	pthread_mutex_lock(&p->lock);
	p->root = root->fd;
	p->unfinished = p->plan->chains->len;
	for (guint i = 0; i < p->plan->chains->len; i++) {
		struct chain *chain = plan_chain(p->plan, i);

		chain->next = chain->first;
		chain->parked = true;
		if (!plan_step(p->plan, chain->first)->waiting)
			make_ready(p, chain);
	}

	uint64_t start_ns = now_ns();

	for (const GList *first = p->ready.head; first; first = first->next)
		((struct chain *)first->data)->clock.ns = start_ns;
	while (!p->ending)
		attend(p, watcher);
	pthread_mutex_unlock(&p->lock);
	join_workers(p);
	if (p->failed)
		return error_set(err, "%s/%s: %s: %s; the replay was stopped", root->path,
				 p->failed->path ? p->failed->path : "", call_name(p->failed->call),
				 strerror((int)-p->failed->replayed_result));
	*out = (struct replayed){
		.ns = extent_size(p->spans.real),
		.ideal_ns = extent_size((struct extent){ p->spans.first.ns, p->spans.last.ns }),
		.paused_ns = extent_size(
			(struct extent){ p->spans.first.paused_ns, p->spans.last.paused_ns }),
	};
	return 0;
}

void player_free(struct player *p)
{
	if (!p)
		return;
	join_workers(p);
	for (guint i = 0; i < p->plan->chains->len; i++)
		drop_buffer(plan_chain(p->plan, i));
	if (p->noise)
		munmap(p->noise, p->noise_bytes);
	g_queue_clear(&p->ready);
	g_queue_clear(&p->spent);
	free(p->resting.entries);
	g_array_unref(p->workers);
	pthread_cond_destroy(&p->work);
	pthread_cond_destroy(&p->news);
	pthread_mutex_destroy(&p->lock);
	free(p);
}
