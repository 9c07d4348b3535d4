/* Simulated time. A card does one thing at a time, and a launch returns at once. */
#include "device.h"
#include <pthread.h>
#include <time.h>
#include <unistd.h>

#define LAUNCH_S 5e-6

Stream null_streams[CARDS] = {{0}, {1}};
static double own_work_done[CARDS];
static char slow_name[128];
static double slow_us;
static const char *faulty_name;
static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;

__attribute__((constructor)) static void read_settings(void) {
  const char *slow = getenv("SIMULATED_SLOW");
  if (slow) sscanf(slow, "%127[^:]:%lf", slow_name, &slow_us);
  faulty_name = getenv("SIMULATED_FAULT");
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

/* The handles 0 to 2 name the default streams. */
static int is_default(Stream *stream) { return (uintptr_t)stream < 3; }

int enqueue(Stream *stream, const char *kind, const char *name, double seconds) {
  if (is_default(stream)) stream = &null_streams[current_card];
  if (sticky_error) return status();
  if (faulty_name && strstr(name, faulty_name)) {
    record(stream->card, "fault", 0, name);
    sticky_error = ILLEGAL_ADDRESS;
    return 0; /* it shows only in a later call */
  }
  seconds += LAUNCH_S + (*slow_name && strstr(name, slow_name) ? slow_us / 1e6 : 0);
  pthread_mutex_lock(&queue_lock);
  double start = now(), *done = &shared->done[stream->card];
  *done = (*done > start ? *done : start) + seconds;
  own_work_done[stream->card] = stream->done = *done;
  pthread_mutex_unlock(&queue_lock);
  record(stream->card, kind, seconds, name);
  return 0;
}

/* It spins for the last part, since a sleep may last too long. */
static int wait_until(double end, int card, const char *name) {
  double left = end - now();
  record(card, "wait", left > 0 ? left : 0, name);
  for (; left > 0; left = end - now())
    if (left > 4e-4) usleep((left - 3e-4) * 1e6);
  return status();
}

int wait_for_card(int card, const char *name) { return wait_until(own_work_done[card], card, name); }
int cudaDeviceSynchronize(void) { return wait_for_card(current_card, __func__); }
int cuCtxSynchronize(void) { return wait_for_card(current_card, __func__); }

int cudaStreamSynchronize(Stream *stream) {
  if (is_default(stream)) return wait_for_card(current_card, __func__);
  return wait_until(stream->done, stream->card, __func__);
}

int cudaStreamCreate(Stream **stream) {
  *stream = calloc(1, sizeof **stream);
  (*stream)->card = current_card;
  open_context(current_card);
  return 0;
}
