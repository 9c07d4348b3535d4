/* As in CUDA, each thread keeps its last error, a peek does not clear it, and a sticky one stays for good. */
#include "device.h"

int sticky_error;
static __thread int last_error;

int fail(int error) { return last_error = error; }
int status(void) { return sticky_error ? fail(sticky_error) : 0; }

int cudaPeekAtLastError(void) { return sticky_error ? sticky_error : last_error; }

int cudaGetLastError(void) {
  int error = cudaPeekAtLastError();
  last_error = 0;
  return error;
}

const char *cudaGetErrorString(int error) {
  switch (error) {
    case 0: return "no error";
    case OUT_OF_MEMORY: return "out of memory";
    case INVALID_CONFIGURATION: return "invalid configuration argument";
    case INVALID_DEVICE: return "invalid device ordinal";
    case NO_KERNEL_IMAGE: return "no kernel image is available for execution on the device";
    case ILLEGAL_ADDRESS: return "an illegal memory access was encountered";
    default: return "invalid argument";
  }
}

int cuGetErrorString(int error, const char **text) {
  *text = cudaGetErrorString(error);
  return 0;
}

const char *cudaGetErrorName(int error) { return cudaGetErrorString(error); }
const char *cudnnGetErrorString(int error) { return "CUDNN_STATUS_EXECUTION_FAILED"; }
const char *nvrtcGetErrorString(int error) { return "NVRTC_ERROR"; }
