#include "collbench/backends/nccl/device_copies.hpp"

#include <algorithm>
#include <bit>

#include "collbench/backends/nccl/platform.hpp"

namespace collbench {
namespace {

// Small enough that there is a piece for each warp of a large GPU, and large enough that the table
// stays near a percent of the data or less.
std::uint64_t piece_bytes_for(const Copy& copy) {
  constexpr std::uint64_t kWarps = 8192;
  constexpr std::uint64_t kSmallest = 2048;
  constexpr std::uint64_t kLargest = 16384;
  return std::bit_floor(
      std::clamp(sum_of(copy.segments, &Segment::bytes) / kWarps, kSmallest, kLargest));
}

void cut_into_pieces(const Copy& copy, std::vector<CopyPiece>& pieces) {
  const std::uint64_t piece_bytes = piece_bytes_for(copy);
  const std::uint64_t from_width = info(copy.conversion.from).bytes;
  const std::uint64_t to_width = info(copy.conversion.to).bytes;
  for (const Segment& segment : copy.segments) {
    for (std::uint64_t done = 0; done < segment.bytes; done += piece_bytes) {
      const std::uint64_t bytes = std::min(piece_bytes, segment.bytes - done);
      pieces.push_back({segment.from.offset + done,
                        segment.to.offset + done / from_width * to_width,
                        static_cast<std::uint32_t>(segment.from.buffer),
                        static_cast<std::uint32_t>(segment.to.buffer),
                        static_cast<std::uint32_t>(bytes / from_width)});
    }
  }
}

void upload(const DeviceMemory& to, std::span<const std::byte> from, cudaStream_t stream) {
  check_cuda(cudaMemcpyAsync(to.get(), from.data(), from.size(), cudaMemcpyHostToDevice, stream),
             "cudaMemcpyAsync");
}

}  // namespace

DeviceCopies::DeviceCopies(const Plan& plan, const Storage& storage, cudaStream_t stream)
    : storage_(storage) {
  std::vector<CopyPiece> pieces;
  for (const Action& action : plan.actions) {
    if (const auto* const copy = std::get_if<Copy>(&action.work)) {
      const std::size_t first = pieces.size();
      cut_into_pieces(*copy, pieces);
      shares_[copy] = {first, pieces.size() - first};
    }
  }
  if (pieces.empty()) {
    return;
  }
  if (storage.moves()) {
    starts_.reset(allocate_on_device(storage.starts().size_bytes()));
  }
  table_.reset(allocate_on_device(std::span(pieces).size_bytes()));
  upload(table_, std::as_bytes(std::span(pieces)), stream);
  check_cuda(cudaStreamSynchronize(stream), "cudaStreamSynchronize");
}

void DeviceCopies::follow_buffers(cudaStream_t stream) const {
  if (starts_) {
    upload(starts_, std::as_bytes(storage_.starts()), stream);
  }
}

void DeviceCopies::enqueue(const Copy& copy, cudaStream_t stream) const {
  const Share& share = shares_.at(&copy);
  const CopyBatch batch{static_cast<const CopyPiece*>(table_.get()) + share.first,
                        static_cast<std::uint32_t>(share.pieces), storage_.at({}),
                        static_cast<std::byte* const*>(starts_.get())};
  check_cuda(launch_copy(batch, copy.conversion.from, copy.conversion.to, stream),
             "the copy kernel");
}

}  // namespace collbench
