#include "collbench/backends/nccl/compute_lane.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <random>
#include <vector>

namespace collbench {
namespace {

constexpr int kLayerWidth = 4096;
constexpr int kTokensInASlice = 128;
constexpr std::uint64_t kSlicesInAProduct = kLayerWidth / kTokensInASlice;
constexpr std::size_t kMatrixBytes = sizeof(std::uint16_t) * kLayerWidth * kLayerWidth;
static_assert(ComputeLane::kBytes == 3 * kMatrixBytes);

// Zeros would draw less power, and so run at higher clocks than a real job does.
void fill_with_noise(std::byte* memory, std::size_t bytes, cudaStream_t stream) {
  constexpr std::size_t kBlockBytes = 1U << 20U;
  constexpr unsigned kSignAndFraction = 0x83FF;
  constexpr unsigned kOneEighth = 0x3000;
  std::vector<std::uint16_t> block(kBlockBytes / sizeof(std::uint16_t));
  std::mt19937 random;
  std::ranges::generate(block, [&] {
    return static_cast<std::uint16_t>((random() & kSignAndFraction) | kOneEighth);
  });
  for (std::size_t done = 0; done < bytes; done += kBlockBytes) {
    check_cuda(
        cudaMemcpyAsync(memory + done, block.data(), kBlockBytes, cudaMemcpyHostToDevice, stream),
        "cudaMemcpyAsync");
  }
  check_cuda(cudaStreamSynchronize(stream), "cudaStreamSynchronize");
}

}  // namespace

ComputeLane::ComputeLane(int rank)
    : stream_(make_stream(fmt::format("rank {} compute", rank))),
      matrices_(allocate_on_device(kBytes)),
      handle_(nullptr, cublas_.destroy) {
  fill_with_noise(static_cast<std::byte*>(matrices_.get()), 2 * kMatrixBytes, stream());
  CublasLibrary::Context* handle = nullptr;
  cublas_.check(cublas_.create(&handle), "cublasCreate");
  handle_.reset(handle);
  cublas_.check(cublas_.set_stream(handle, stream()), "cublasSetStream");
}

void ComputeLane::enqueue(std::uint64_t slices) const {
  for (; slices > kSlicesInAProduct; slices -= kSlicesInAProduct) {
    multiply(kSlicesInAProduct);
  }
  multiply(slices);
}

void ComputeLane::warm_up(std::uint64_t slices) {
  for (const std::uint64_t size :
       {std::min(slices, kSlicesInAProduct), slices % kSlicesInAProduct}) {
    if (size > 0 && warm_sizes_.insert(size).second) {
      multiply(size);
      check_cuda(cudaStreamSynchronize(stream()), "cudaStreamSynchronize");
    }
  }
}

// In cuBLAS's column-major terms: outputs (width x tokens) = weights^T x inputs (width x tokens).
void ComputeLane::multiply(std::uint64_t slices) const {
  constexpr float kOne = 1;
  constexpr float kZero = 0;
  auto* const weights = static_cast<std::byte*>(matrices_.get());
  cublas_.check(
      cublas_.gemm(handle_.get(), CublasLibrary::kTransposed, CublasLibrary::kPlain, kLayerWidth,
                   static_cast<int>(slices) * kTokensInASlice, kLayerWidth, &kOne, weights,
                   CUDA_R_16F, kLayerWidth, weights + kMatrixBytes, CUDA_R_16F, kLayerWidth, &kZero,
                   weights + 2 * kMatrixBytes, CUDA_R_16F, kLayerWidth,
                   CublasLibrary::kComputeFloat32, CublasLibrary::kAnyAlgorithm),
      "cublasGemmEx");
}

}  // namespace collbench
