/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * screen.c - draw with ncurses, read keys, and give the terminal back.
 */
#include "report/top/screen.h"

#include <curses.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#define POLL_MS 50
#define LATE_US 2000000 /* beyond its interval, after which a live input counts as silent */

struct screen {
	SCREEN *terminal;
	FILE *keyboard;
	GThread *thread;
	volatile sig_atomic_t *stop;
	bool live;
	int64_t interval_us;

	GMutex lock; /* for all that follows */
	struct layout layout;
	struct snapshot *shown, *next;
	int64_t arrival_us; /* of the latest snapshot */
	bool paused, stepping, ended, closing, ever_lost;
};

/* For a signal that ends the program, whose handler cannot call ncurses. */
static struct {
	struct termios modes;
	char sequences[128];
	volatile sig_atomic_t due;
} rescue;

static void restore_terminal(void)
{
	if (rescue.due && write(STDOUT_FILENO, rescue.sequences, strlen(rescue.sequences)) >= 0)
		tcsetattr(STDOUT_FILENO, TCSANOW, &rescue.modes);
	rescue.due = false;
}

static void restore_and_die(int number)
{
	restore_terminal();
	raise(number);
}

static void prepare_rescue(void)
{
	static const char *const capabilities[] = { "sgr0", "cnorm", "rmkx", "rmcup" };
	static const int fatal[] = { SIGQUIT, SIGILL,  SIGABRT, SIGBUS,  SIGFPE,  SIGSEGV,
				     SIGTRAP, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU, SIGSYS };
	struct sigaction action = { .sa_handler = restore_and_die, .sa_flags = SA_RESETHAND };

	for (size_t i = 0; i < G_N_ELEMENTS(capabilities); i++) {
		const char *sequence = tigetstr(capabilities[i]);

		if (sequence && !strchr(sequence, '$')) /* which asks for padding */
			g_strlcat(rescue.sequences, sequence, sizeof(rescue.sequences));
	}
	rescue.due = true;
	for (size_t i = 0; i < G_N_ELEMENTS(fatal); i++)
		sigaction(fatal[i], &action, NULL);
	atexit(restore_terminal);
}

/* Inserting cuts a line at the edge, where adding would wrap it. */
static void draw_line(int row, const char *text, enum emphasis emphasis)
{
	static const attr_t attributes[] = { [EMPHASIS_NONE] = A_NORMAL,
					     [EMPHASIS_HEADING] = A_REVERSE,
					     [EMPHASIS_ALARM] = A_BOLD };

	mvinsstr(row, 0, text);
	mvchgat(row, 0, -1, attributes[emphasis], emphasis == EMPHASIS_ALARM && has_colors(), NULL);
}

static int64_t silence_s(const struct screen *s)
{
	int64_t us = g_get_monotonic_time() - s->arrival_us;

	return s->live && us > s->interval_us + LATE_US ? us / 1000000 : 0;
}

static void draw(struct screen *s)
{
	g_autoptr(GString) status = g_string_new(NULL);

	erase();
	s->layout.width = COLS;
	s->layout.height = MAX(LINES - 1, 1);
	if (s->shown) {
		g_autoptr(GArray) lines = layout_lines(&s->layout, s->shown);

		for (guint i = 0; i < lines->len; i++)
			draw_line(i, g_array_index(lines, struct screen_line, i).text,
				  g_array_index(lines, struct screen_line, i).emphasis);
	} else {
		draw_line(0, "Waiting for the first interval.", EMPHASIS_NONE);
	}
	if (silence_s(s))
		g_string_printf(status, "NO DATA for %" G_GINT64_FORMAT " s  ", silence_s(s));
	g_string_append_printf(status,
			       "%s%sq quit  arrows sort  r reverse  g G group  space pause%s",
			       s->ended    ? "END  "
			       : s->paused ? "PAUSED  "
					   : "",
			       s->ever_lost ? "SOME LOSS  " : "", s->live ? "" : "  n next");
	draw_line(LINES - 1, status->str, silence_s(s) ? EMPHASIS_ALARM : EMPHASIS_HEADING);
	refresh();
}

static void take_key(struct screen *s, int key)
{
	size_t views = s->shown ? s->shown->views->len : 0;
	struct layout *layout = &s->layout;

	if (key == 'q' || key == 'Q')
		*s->stop = 1;
	else if (key == KEY_LEFT || key == '<')
		layout->sort = (layout->sort + COLUMN_COUNT - 1) % COLUMN_COUNT;
	else if (key == KEY_RIGHT || key == '>')
		layout->sort = (layout->sort + 1) % COLUMN_COUNT;
	else if (key == 'r')
		layout->reversed = !layout->reversed;
	else if ((key == 'g' || key == 'G') && views)
		layout->view = (layout->view + (key == 'g' ? 1 : views - 1)) % views;
	else if (key == ' ' || key == 'p')
		s->paused = !s->paused;
	else if (key == 'n' && !s->live)
		s->paused = s->stepping = true;
	else if (key == '\f')
		clearok(curscr, TRUE);
}

static bool may_advance(const struct screen *s)
{
	return !s->paused || s->stepping || !s->shown;
}

static void mask_screen_signals(int how)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGWINCH);
	sigaddset(&set, SIGTSTP);
	pthread_sigmask(how, &set, NULL);
}

static void *run_screen(void *context)
{
	struct screen *s = context;
	bool closing = false, was_ended = false, changed = true;
	int64_t was_silent_s = 0;

	mask_screen_signals(SIG_UNBLOCK);
	for (int key = ERR; !closing; key = getch()) {
		g_mutex_lock(&s->lock);
		take_key(s, key);
		if (s->next && may_advance(s)) {
			/* The tracer's first words may have come through to the terminal. */
			clearok(curscr, !s->shown || is_cleared(curscr));
			snapshot_free(s->shown);
			s->shown = g_steal_pointer(&s->next);
			s->stepping = false;
			changed = true;
		}
		if (changed || key != ERR || was_ended != s->ended || was_silent_s != silence_s(s))
			draw(s);
		changed = false;
		was_ended = s->ended;
		was_silent_s = silence_s(s);
		closing = s->closing;
		g_mutex_unlock(&s->lock);
		if (!isatty(fileno(s->keyboard))) /* it has hung up */
			*s->stop = 1;
	}
	return NULL;
}

struct screen *screen_open(struct layout layout, bool live, uint64_t interval_ns,
			   volatile sig_atomic_t *stop)
{
	/* Standard input may be the capture. */
	FILE *keyboard =
		tcgetattr(STDOUT_FILENO, &rescue.modes) == 0 ? fopen("/dev/tty", "re") : NULL;
	SCREEN *terminal;

	if (!keyboard)
		return NULL;
	setlocale(LC_CTYPE, "");
	terminal = newterm(NULL, stdout, keyboard);
	if (!terminal || !tigetstr("cup")) {
		if (terminal) {
			endwin();
			delscreen(terminal);
		}
		fclose(keyboard);
		return NULL;
	}
	prepare_rescue();
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, TRUE);
	timeout(POLL_MS);
	if (start_color() == OK && use_default_colors() == OK)
		init_pair(1, COLOR_RED, -1);

	struct screen *s = g_new(struct screen, 1);

	*s = (struct screen){ .terminal = terminal,
			      .keyboard = keyboard,
			      .stop = stop,
			      .live = live,
			      .interval_us = interval_ns / 1000,
			      .layout = layout,
			      .arrival_us = g_get_monotonic_time() };
	g_mutex_init(&s->lock);
	mask_screen_signals(SIG_BLOCK);
	s->thread = g_thread_new("screen", run_screen, s);
	return s;
}

/* Call it under the lock. Each snapshot stays for an interval, and none is passed over. */
static bool is_due(const struct screen *s)
{
	return !s->next &&
	       (!s->shown || s->stepping ||
		(!s->paused && g_get_monotonic_time() - s->arrival_us >= s->interval_us));
}

void screen_show_take(struct screen *s, struct snapshot *snapshot)
{
	g_mutex_lock(&s->lock);
	while (!s->live && !is_due(s) && !*s->stop) {
		g_mutex_unlock(&s->lock);
		g_usleep(POLL_MS * 1000 / 5);
		g_mutex_lock(&s->lock);
	}
	/* What is left at a capture's end may be a moment in which nothing happened. */
	if (*s->stop ||
	    (s->shown && (int64_t)snapshot->length_ns / 1000 < s->interval_us &&
	     !io_totals_used(&snapshot->all) && !snapshot->stuck_count && !snapshot->loss)) {
		snapshot_free(snapshot);
	} else {
		s->ever_lost |= snapshot->loss != NULL;
		s->arrival_us = g_get_monotonic_time();
		snapshot_free(s->next);
		s->next = snapshot;
	}
	g_mutex_unlock(&s->lock);
}

void screen_hold(struct screen *s)
{
	g_mutex_lock(&s->lock);
	s->ended = true;
	g_mutex_unlock(&s->lock);
	while (!*s->stop)
		g_usleep(POLL_MS * 1000);
}

void screen_close(struct screen *s)
{
	if (!s)
		return;
	g_mutex_lock(&s->lock);
	s->closing = true;
	g_mutex_unlock(&s->lock);
	g_thread_join(s->thread);
	endwin();
	rescue.due = false;
	delscreen(s->terminal);
	fclose(s->keyboard);
	mask_screen_signals(SIG_UNBLOCK);
	snapshot_free(s->shown);
	snapshot_free(s->next);
	g_mutex_clear(&s->lock);
	g_free(s);
}
