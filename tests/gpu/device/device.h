/* A simulated CUDA device, on which the real mxnet-cu112 1.9.1 wheel runs its GPU code.
 *
 * Kernels take simulated time and compute nothing. So placement, waiting, memory and errors are MXNet's own,
 * and values mean nothing. build.py generates every symbol that is not written here.
 *
 * Variables, each with the prefix SIMULATED_:
 *   CAPABILITY=80   the cards' compute capability
 *   MB=16384        each card's memory
 *   SLOW=TEXT:US    a launch whose name holds the text takes that many microseconds longer
 *   FAULT=TEXT      such a launch makes an illegal memory access, which spoils the process for good
 *   SEARCH_MS=0     the time of each of cuDNN's searches for an algorithm
 *   THROTTLE=0      NVML's bits for throttling; with any, the clock also moves
 *   STATE=FILE      processes that name the same file share the cards' memory and time
 *   LOG=FILE        gets a line for each event: the process, the card, the kind, microseconds and a name
 */
#pragma once
#define _GNU_SOURCE
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CARDS 2
#define MB (1ul << 20)
#define ROUND_UP(n, unit) (((n) + (unit) - 1) / (unit) * (unit))

/* cudaError_t */
enum {
  INVALID_VALUE = 1,
  OUT_OF_MEMORY = 2,
  INVALID_CONFIGURATION = 9,
  INVALID_DEVICE = 101,
  NO_KERNEL_IMAGE = 209,
  ILLEGAL_ADDRESS = 700,
};

typedef struct {
  int card;
  double done; /* when its last work ends */
} Stream;

/* What one process holds of each card. */
typedef struct {
  int pid;
  int has_context[CARDS];
  size_t small[CARDS], large[CARDS];
} User;

typedef struct {
  double done[CARDS];
  User users[256];
} Shared;

/* A kernel by its address on the host, or an allocation by its address on a card. */
typedef struct {
  void *address;
  const char *name;
  size_t size;
  int card;
} Entry;

/* state.c */
extern Shared *shared;
extern User *me;
extern __thread int current_card;
double setting(const char *name, double usual);
int is_alive(int pid);
void record(int card, const char *kind, double seconds, const char *name);
void open_context(int card);
void add_entry(Entry entry);
Entry *find_entry(const void *address);
void remove_entry(Entry *entry);

/* errors.c */
extern int sticky_error;
int fail(int error);
int status(void);

/* streams.c */
extern Stream null_streams[CARDS];
int enqueue(Stream *stream, const char *kind, const char *name, double seconds);
int wait_for_card(int card, const char *name);
int cudaStreamSynchronize(Stream *stream);
int cudaDeviceSynchronize(void);

/* cards.c */
int capability(void);
size_t card_bytes(void);
