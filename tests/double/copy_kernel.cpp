// The copy kernel's real body, run one thread after another.

#include <cstring>

#include "clock.hpp"
#include "collbench/backends/nccl/copy_body.hpp"
#include "collbench/backends/nccl/platform.hpp"
#include "device.hpp"
#include "scenario.hpp"

namespace collbench {
namespace {

void* aligned_backing(const void* address, std::size_t count, std::size_t width) {
  const auto number = reinterpret_cast<std::uintptr_t>(address);
  std::byte* const memory = gpu_double::backing(address, count * width);
  gpu_double::require(number % width == 0, "a kernel made a misaligned access");
  gpu_double::require(
      (number ^ reinterpret_cast<std::uintptr_t>(memory)) % copy_body::kWidestAccess == 0,
      "the double's memory is not aligned like the device's");
  return memory;
}

const void* located(CopyBatch batch, std::uint32_t buffer, std::uint64_t offset) {
  if (buffer > 0) {
    batch.starts = reinterpret_cast<std::byte* const*>(
        gpu_double::backing(batch.starts, (buffer + 1) * sizeof(std::byte*)));
  }
  return locate(batch, buffer, offset);
}

}  // namespace

cudaError_t launch_copy(CopyBatch batch, DType from, DType to, cudaStream_t stream) {
  if (batch.count == 0) {
    return cudaErrorInvalidConfiguration;
  }
  const auto body = visit_copy_types(from, to, [](auto from_value, auto to_value) {
    return &copy_piece<decltype(from_value), decltype(to_value)>;
  });
  gpu_double::enqueue(stream, [=] {
    // Backwards, since a GPU promises no order.
    for (std::uint32_t number = batch.count; number-- > 0;) {
      CopyPiece piece{};
      std::memcpy(&piece, gpu_double::backing(batch.pieces + number, sizeof piece), sizeof piece);
      const void* const source = aligned_backing(
          located(batch, piece.from_buffer, piece.from_offset), piece.count, info(from).bytes);
      void* const target = aligned_backing(located(batch, piece.to_buffer, piece.to_offset),
                                           piece.count, info(to).bytes);
      for (std::uint32_t thread = kThreadsPerCopy; thread-- > 0;) {
        body(source, target, piece.count, thread);
      }
    }
    gpu_double::device().clock_us += gpu_double::kCopyMicroseconds;
  });
  return cudaSuccess;
}

}  // namespace collbench
