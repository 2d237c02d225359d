#pragma once

// What CUDA says of the driver and the GPUs.

#include <cuda_runtime_api.h>

#include <optional>
#include <string>

namespace collbench {

// `query` is cudaDriverGetVersion or cudaRuntimeGetVersion. With no driver, they give 0 and "none".
int version_code(cudaError_t (*query)(int*));
std::string cuda_version(cudaError_t (*query)(int*));

cudaDeviceProp properties_of(int device);
// 90 for sm_90.
int architecture_of(int device);
// As nvidia-smi prints it.
std::string uuid_of(const cudaDeviceProp& properties);
// Nothing for the default, in which any number of processes may use the GPU.
std::optional<std::string> compute_mode_of(int device);

}  // namespace collbench
