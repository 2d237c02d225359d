// The platform of a test executable: the real kernel bodies, run one thread after another.

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "collbench/backends/nccl/platform.hpp"
#include "device.hpp"
#include "scenario.hpp"

namespace collbench {
namespace {

using gpu_double::backing;

template <typename Body>
cudaError_t launch(const Piece* pieces, std::uint32_t count, cudaStream_t stream, Body body) {
  if (count == 0) {
    return cudaErrorInvalidConfiguration;
  }
  gpu_double::enqueue(stream, [=] {
    // Backwards, since a GPU promises no order.
    for (std::uint32_t block = count; block-- > 0;) {
      Piece piece{};
      std::memcpy(&piece, backing(pieces + block, sizeof piece), sizeof piece);
      gpu_double::require(
          reinterpret_cast<std::uintptr_t>(piece.data) % piece.pattern.encoding.bytes == 0,
          "a kernel made a misaligned access");
      piece.data = backing(piece.data, std::size_t{piece.count} * piece.pattern.encoding.bytes);
      for (std::uint32_t thread = kThreadsPerPiece; thread-- > 0;) {
        body(piece, block, thread);
      }
    }
  });
  return cudaSuccess;
}

}  // namespace

cudaError_t launch_fill(const Piece* pieces, std::uint32_t count, cudaStream_t stream) {
  return launch(pieces, count, stream, [](const Piece& piece, std::uint32_t, std::uint32_t thread) {
    fill_piece(piece, thread, kThreadsPerPiece);
  });
}

cudaError_t launch_check(const Piece* pieces, std::uint32_t count, Tally* tally,
                         cudaStream_t stream) {
  return launch(pieces, count, stream,
                [tally](const Piece& piece, std::uint32_t block, std::uint32_t thread) {
                  const Tally own = check_piece(piece, block, thread, kThreadsPerPiece);
                  auto* const total = reinterpret_cast<Tally*>(backing(tally, sizeof own));
                  total->wrong += own.wrong;
                  total->first = std::min(total->first, own.first);
                });
}

const char* gpu_backend_name() {
  return "nccl-simulated";
}

// The executable itself, which exports the double's NCCL functions.
std::vector<std::string> nccl_library_files() {
  return {""};
}

std::vector<std::string> cublas_library_files() {
  const char* const file = std::getenv("DOUBLE_CUBLAS");
  return {file == nullptr ? "" : file};
}

}  // namespace collbench
