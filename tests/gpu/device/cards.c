/* Choosing a card, and what the driver and NVML say about it. The figures are those of an A100. */
#include "device.h"

/* cudaDeviceAttr */
enum {
  BLOCK_THREADS = 1, BLOCK_X, BLOCK_Y, BLOCK_Z, GRID_X, GRID_Y, GRID_Z, BLOCK_SHARED_BYTES, CONSTANT_BYTES,
  WARP_SIZE, BLOCK_REGISTERS = 12, PROCESSORS = 16, CACHE_BYTES = 38, PROCESSOR_THREADS, MAJOR = 75, MINOR,
  PROCESSOR_SHARED_BYTES = 81, PROCESSOR_REGISTERS, COOPERATIVE_LAUNCH = 95, OPT_IN_SHARED_BYTES = 97,
};

static const int ATTRIBUTES[128] = {
    [BLOCK_THREADS] = 1024,    [BLOCK_X] = 1024,          [BLOCK_Y] = 1024,
    [BLOCK_Z] = 64,            [GRID_X] = INT32_MAX,      [GRID_Y] = 65535,
    [GRID_Z] = 65535,          [CONSTANT_BYTES] = 65536,  [BLOCK_SHARED_BYTES] = 49152,
    [WARP_SIZE] = 32,          [BLOCK_REGISTERS] = 65536, [PROCESSORS] = 108,
    [CACHE_BYTES] = 40 * MB,   [COOPERATIVE_LAUNCH] = 1,  [PROCESSOR_THREADS] = 2048,
    [PROCESSOR_SHARED_BYTES] = 167936, [PROCESSOR_REGISTERS] = 65536, [OPT_IN_SHARED_BYTES] = 166912,
};

/* Where the cudaDeviceProp of CUDA 11 has them. */
static const struct {
  int offset, attribute;
} PROPERTIES[] = {
    {304, BLOCK_REGISTERS}, {308, WARP_SIZE}, {320, BLOCK_THREADS}, {324, BLOCK_X},
    {328, BLOCK_Y},         {332, BLOCK_Z},   {336, GRID_X},        {340, GRID_Y},
    {344, GRID_Z},          {360, MAJOR},     {364, MINOR},         {388, PROCESSORS},
};

int capability(void) { return setting("SIMULATED_CAPABILITY", 80); }
size_t card_bytes(void) { return setting("SIMULATED_MB", 16384) * MB; }

int cudaSetDevice(int card) {
  if (card < 0 || card >= CARDS) return fail(INVALID_DEVICE);
  current_card = card;
  return 0;
}

/* A context's handle is its card's null stream. */
int cuDevicePrimaryCtxRetain(Stream **context, int card) {
  *context = &null_streams[card];
  open_context(card);
  return 0;
}

int cuCtxSetCurrent(Stream *context) { return cudaSetDevice(context->card); }
int cudaGetDevice(int *card) { return *card = current_card, 0; }
int cuDeviceGet(int *card, int index) { return *card = index, 0; }
int cudaGetDeviceCount(int *count) { return *count = CARDS, 0; }
int cuDeviceGetCount(int *count) { return cudaGetDeviceCount(count); }
int cudaDeviceCanAccessPeer(int *can) { return *can = 0, 0; }
int cuDeviceGetName(char *text, int size, int card) { return snprintf(text, size, "Simulated %d", card), 0; }
int cuDeviceGetPCIBusId(char *text, int size, int card) { return snprintf(text, size, "0000:0%d:00.0", card), 0; }

int cudaDeviceGetAttribute(int *value, int attribute, int card) {
  *value = ATTRIBUTES[attribute & 127];
  if (attribute == MAJOR) *value = capability() / 10;
  if (attribute == MINOR) *value = capability() % 10;
  return 0;
}

int cuDeviceGetAttribute(int *value, int attribute, int card) {
  return cudaDeviceGetAttribute(value, attribute, card);
}

int cudaGetDeviceProperties(char *properties, int card) {
  memset(properties, 0, 712);
  cuDeviceGetName(properties, 256, card);
  *(size_t *)(properties + 288) = card_bytes();
  *(size_t *)(properties + 296) = ATTRIBUTES[BLOCK_SHARED_BYTES];
  for (size_t i = 0; i < sizeof PROPERTIES / sizeof *PROPERTIES; i++)
    cudaDeviceGetAttribute((int *)(properties + PROPERTIES[i].offset), PROPERTIES[i].attribute, card);
  return 0;
}

int cudaDriverGetVersion(int *version) { return *version = 12020, 0; }
int cuDriverGetVersion(int *version) { return cudaDriverGetVersion(version); }
int cudaRuntimeGetVersion(int *version) { return *version = 11080, 0; }
int nvrtcVersion(int *major, int *minor) { return *major = 11, *minor = 8, 0; }
size_t cudnnGetVersion(void) { return 8101; }

/* NVML, which gluonbench asks and MXNet does not. */
int nvmlSystemGetDriverVersion(char *text) { return strcpy(text, "535.00"), 0; }
int nvmlDeviceGetHandleByPciBusId_v2(char *bus, Stream **card) { return *card = &null_streams[bus[6] - '0'], 0; }

int nvmlDeviceGetCurrentClocksThrottleReasons(Stream *card, uint64_t *bits) {
  *bits = setting("SIMULATED_THROTTLE", 0);
  return 0;
}

int nvmlDeviceGetClockInfo(Stream *card, int kind, unsigned *mhz) {
  static int readings;
  int is_slowed = setting("SIMULATED_THROTTLE", 0) && readings++ % 2;
  *mhz = (is_slowed ? 1100 : 1410) + card->card;
  return 0;
}
