/* cuBLAS, cuDNN, cuSOLVER and cuRAND. Products and convolutions take the time that their FLOPs need. */
#include "device.h"
#include <unistd.h>

#define EXECUTION_FAILED 8

typedef struct {
  Stream *stream;
} Handle;

typedef struct {
  int rank, sides[8];
} Tensor;

typedef struct {
  int hidden, layers, directions, mode, projection;
} Recurrence;

/* cudnnConvolutionFwdAlgoPerf_t, and its two relatives */
typedef struct {
  int algorithm, status;
  float ms;
  size_t workspace;
  int is_deterministic, math, reserved[3];
} Algorithm;

static int compute(Handle *handle, const char *name, double flops) {
  int has_tf32 = capability() >= 80 && setting("NVIDIA_TF32_OVERRIDE", 1);
  double seconds = flops / (has_tf32 ? 150e12 : 20e12);
  return enqueue(handle ? handle->stream : 0, "launch", name, seconds) ? EXECUTION_FAILED : 0;
}

/* The functions that build.py generates call these. */
int any_create(void **handle) { return *handle = calloc(1, 128), 0; }
int any_set_stream(Handle *handle, Stream *stream) { return handle->stream = stream, 0; }
int any_call(Handle *handle, const char *name) { return compute(handle, name, 0); }

int cublasGetMathMode(Handle *handle, int *mode) { return *mode = 0, 0; }

#define PRODUCT(name) \
  int name(Handle *handle, int ta, int tb, int m, int n, int k) { return compute(handle, #name, 2.0 * m * n * k); }
PRODUCT(cublasSgemm_v2)
PRODUCT(cublasDgemm_v2)
PRODUCT(cublasSgemmEx)
PRODUCT(cublasGemmEx)

static int describe(Tensor *tensor, int rank, const int *sides) {
  tensor->rank = rank;
  memcpy(tensor->sides, sides, rank * sizeof *sides);
  return 0;
}

static double volume(Tensor *tensor, int first_axis) {
  double found = 1;
  for (int axis = first_axis; axis < tensor->rank; axis++) found *= tensor->sides[axis];
  return found;
}

int cudnnSetTensorNdDescriptor(Tensor *t, int type, int rank, int *sides) { return describe(t, rank, sides); }

int cudnnSetFilterNdDescriptor(Tensor *t, int type, int format, int rank, int *sides) {
  return describe(t, rank, sides);
}

int cudnnSetTensor4dDescriptor(Tensor *t, int format, int type, int n, int c, int h, int w) {
  return describe(t, 4, (int[]){n, c, h, w});
}

int cudnnSetFilter4dDescriptor(Tensor *t, int type, int format, int k, int c, int h, int w) {
  return describe(t, 4, (int[]){k, c, h, w});
}

static int list_algorithms(int *count, Algorithm *found) {
  *count = 2;
  for (int i = 0; i < *count; i++) found[i] = (Algorithm){.algorithm = i, .ms = 1, .is_deterministic = 1};
  return 0;
}

/* Each pass takes the input x, the filter w and the output y in an order of its own. */
#define CONVOLUTION(pass, first, second, third)                                                            \
  int cudnnConvolution##pass(Handle *handle, void *alpha, Tensor *first, void *a, Tensor *second, void *b, \
                             void *how, int algorithm, void *space, size_t n, void *beta, Tensor *third) { \
    return compute(handle, __func__, 2 * volume(y, 0) * volume(w, 1));                                     \
  }                                                                                                        \
  int cudnnGetConvolution##pass##AlgorithmMaxCount(Handle *handle, int *count) { return *count = 2, 0; }   \
  int cudnnGetConvolution##pass##WorkspaceSize(Handle *handle, void *a, void *b, void *c, void *d,         \
                                               int algorithm, size_t *bytes) {                             \
    return *bytes = 0, 0;                                                                                  \
  }                                                                                                        \
  int cudnnGetConvolution##pass##Algorithm_v7(Handle *handle, void *a, void *b, void *c, void *d,          \
                                              int most, int *count, Algorithm *found) {                    \
    return list_algorithms(count, found);                                                                  \
  }                                                                                                        \
  int cudnnFindConvolution##pass##Algorithm(Handle *handle, void *a, void *b, void *c, void *d, int most,  \
                                            int *count, Algorithm *found) {                                \
    record(current_card, "search", 0, __func__);                                                           \
    usleep(setting("SIMULATED_SEARCH_MS", 0) * 1000);                                                      \
    return list_algorithms(count, found);                                                                  \
  }
CONVOLUTION(Forward, x, w, y)
CONVOLUTION(BackwardData, w, y, x)
CONVOLUTION(BackwardFilter, x, y, w)

int cudnnDropoutGetStatesSize(Handle *handle, size_t *bytes) { return *bytes = 4096, 0; }
int cudnnDropoutGetReserveSpaceSize(Tensor *x, size_t *bytes) {
  return *bytes = ROUND_UP((size_t)volume(x, 0), 64) / 8, 0;
}

int cudnnGetRNNWorkspaceSize(Handle *h, void *r, int steps, void *x, size_t *bytes) { return *bytes = 4096, 0; }
int cudnnGetRNNTrainingReserveSize(Handle *h, void *r, int steps, void *x, size_t *bytes) {
  return *bytes = 4096, 0;
}

int cudnnSetRNNDescriptor_v6(Handle *h, Recurrence *r, int hidden, int layers, void *dropout, int input,
                             int is_bidirectional, int mode) {
  *r = (Recurrence){hidden, layers, is_bidirectional + 1, mode};
  return 0;
}

int cudnnSetRNNProjectionLayers(Handle *h, Recurrence *r, int size) { return r->projection = size, 0; }

/* MXNet checks this against its own sum. */
int cudnnGetRNNParamsSize(Handle *h, Recurrence *r, Tensor *x, size_t *bytes, int type) {
  static const size_t GATES[] = {1, 1, 4, 3}, ITEM_BYTES[] = {4, 8, 2};
  size_t outputs = r->projection ?: r->hidden, weights = 0;
  for (int layer = 0; layer < r->layers; layer++) {
    size_t inputs = layer ? r->directions * outputs : x->sides[1];
    weights += r->directions * r->hidden * (GATES[r->mode] * (inputs + outputs + 2) + r->projection);
  }
  *bytes = weights * ITEM_BYTES[type];
  return 0;
}

#define WORKSPACE(name, ...)                                                                        \
  int cusolverDnS##name##_bufferSize(Handle *h, __VA_ARGS__, int *size) { return *size = 64, 0; } \
  int cusolverDnD##name##_bufferSize(Handle *h, __VA_ARGS__, int *size) { return *size = 64, 0; }
WORKSPACE(geqrf, int m, int n, void *a, int lda)
WORKSPACE(getrf, int m, int n, void *a, int lda)
WORKSPACE(potrf, int triangle, int n, void *a, int lda)
WORKSPACE(gesvd, int m, int n)
WORKSPACE(orgqr, int m, int n, int k, void *a, int lda, void *tau)
WORKSPACE(syevd, int job, int triangle, int n, void *a, int lda, void *w)
