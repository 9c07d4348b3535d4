/* The settings, the log, and what the processes on a card know of each other. */
#include "device.h"
#include <fcntl.h>
#include <pthread.h>
#include <search.h>
#include <sys/mman.h>
#include <unistd.h>

Shared *shared;
User *me;
__thread int current_card;
static int log_file = -1;
static void *entries;
static pthread_mutex_t entries_lock = PTHREAD_MUTEX_INITIALIZER;

double setting(const char *name, double usual) {
  const char *value = getenv(name);
  return value && *value ? atof(value) : usual;
}

/* A zombie is not alive, since it has given its memory back. */
int is_alive(int pid) {
  char path[40], first = '0';
  sprintf(path, "/proc/%d/statm", pid);
  int file = pid ? open(path, O_RDONLY) : -1;
  if (file < 0) return 0;
  int has_memory = read(file, &first, 1) == 1 && first != '0';
  close(file);
  return has_memory;
}

__attribute__((constructor)) static void join_other_users(void) {
  const char *state = getenv("SIMULATED_STATE"), *log = getenv("SIMULATED_LOG");
  int file = state ? open(state, O_RDWR | O_CREAT | O_CLOEXEC, 0600) : -1;
  if (file >= 0 && ftruncate(file, sizeof *shared)) abort();
  int sharing = file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED;
  shared = mmap(0, sizeof *shared, PROT_READ | PROT_WRITE, sharing, file, 0);
  for (User *place = shared->users; !me; place++) {
    int last = place->pid;
    if (!is_alive(last) && __sync_bool_compare_and_swap(&place->pid, last, getpid())) me = place;
  }
  *me = (User){getpid()};
  if (log) log_file = open(log, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
}

void record(int card, const char *kind, double seconds, const char *name) {
  if (log_file >= 0) dprintf(log_file, "%d %d %s %.1f %.160s\n", getpid(), card, kind, seconds * 1e6, name);
}

void open_context(int card) {
  if (!me->has_context[card]) record(card, "context", 0, "primary");
  me->has_context[card] = 1;
}

static int by_address(const void *first, const void *second) {
  const void *a = ((Entry *)first)->address, *b = ((Entry *)second)->address;
  return (a > b) - (a < b);
}

void add_entry(Entry entry) {
  Entry *kept = memcpy(malloc(sizeof entry), &entry, sizeof entry);
  pthread_mutex_lock(&entries_lock);
  tsearch(kept, &entries, by_address);
  pthread_mutex_unlock(&entries_lock);
}

Entry *find_entry(const void *address) {
  pthread_mutex_lock(&entries_lock);
  Entry **node = tfind(&(Entry){(void *)address}, &entries, by_address);
  Entry *found = node ? *node : 0;
  pthread_mutex_unlock(&entries_lock);
  return found;
}

void remove_entry(Entry *entry) {
  pthread_mutex_lock(&entries_lock);
  tdelete(entry, &entries, by_address);
  pthread_mutex_unlock(&entries_lock);
  free(entry);
}
