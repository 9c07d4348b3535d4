/* Launches of MXNet's own kernels, and of those that it compiles with NVRTC. */
#include "device.h"

typedef struct {
  unsigned x, y, z;
} dim3;

typedef struct {
  dim3 grid, block;
  size_t shared_bytes;
  Stream *stream;
} Configuration;

static __thread Configuration pushed;

void *__cudaRegisterFatBinary(void *binary) {
  static void *module;
  return &module;
}

void __cudaRegisterFunction(void *module, void *on_host, char *unused, const char *name) {
  add_entry((Entry){on_host, name});
}

int __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, Stream *stream) {
  pushed = (Configuration){grid, block, shared_bytes, stream};
  return 0;
}

int __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_bytes, Stream **stream) {
  *grid = pushed.grid;
  *block = pushed.block;
  *shared_bytes = pushed.shared_bytes;
  *stream = pushed.stream;
  return 0;
}

static int is_within_limits(dim3 grid, dim3 block) {
  unsigned threads = block.x * block.y * block.z;
  return grid.x && grid.y && grid.z && grid.y <= 65535 && grid.z <= 65535 && threads && threads <= 1024;
}

int cudaLaunchKernel(void *on_host, dim3 grid, dim3 block, void **arguments, size_t bytes, Stream *stream) {
  if (capability() >= 90) return fail(NO_KERNEL_IMAGE);
  Entry *kernel = find_entry(on_host);
  const char *name = kernel ? kernel->name : "?";
  if (is_within_limits(grid, block)) return enqueue(stream, "launch", name, 0);
  record(current_card, "fault", 0, name);
  return fail(INVALID_CONFIGURATION);
}

/* A compiled kernel's handle is its name. */
int cuModuleGetFunction(char **kernel, void *module, const char *name) {
  *kernel = strdup(name);
  return 0;
}

int cuLaunchKernel(char *name, int gx, int gy, int gz, int bx, int by, int bz, int bytes, Stream *stream) {
  return enqueue(stream, "launch", name, 0);
}

int nvrtcGetLoweredName(void *program, const char *name, const char **lowered) {
  *lowered = strdup(name);
  return 0;
}

int nvrtcGetProgramLogSize(void *program, size_t *bytes) { return *bytes = 1, 0; }
int nvrtcGetPTXSize(void *program, size_t *bytes) { return *bytes = 1, 0; }

/* CUB asks for these before it sorts or scans. */
int cudaFuncGetAttributes(int *attributes, void *kernel) {
  enum { MOST_THREADS = 6, REGISTERS, PTX_VERSION, BINARY_VERSION };
  memset(attributes, 0, 52);
  attributes[MOST_THREADS] = 1024;
  attributes[REGISTERS] = 32;
  attributes[PTX_VERSION] = attributes[BINARY_VERSION] = 80;
  return 0;
}

int cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks) { return *blocks = 2, 0; }
