#include "collbench/nccl/device_copies.hpp"

#include <algorithm>
#include <bit>

#include "collbench/nccl/platform.hpp"

namespace collbench {
namespace {

// Small enough that there is a piece for each warp of a large GPU, and large enough that the table
// stays a fraction of a percent of the data.
std::uint64_t piece_bytes_for(const Copy& copy) {
  constexpr std::uint64_t kWarps = 8192;
  constexpr std::uint64_t kSmallest = 2048;
  constexpr std::uint64_t kLargest = 16384;
  std::uint64_t bytes = 0;
  for (const Segment& segment : copy.segments) {
    bytes += segment.bytes;
  }
  return std::bit_floor(std::clamp(bytes / kWarps, kSmallest, kLargest));
}

}  // namespace

DeviceCopies::DeviceCopies(const Plan& plan) {
  std::size_t total = 0;
  for (const Step& step : plan.steps) {
    if (const auto* const copy = std::get_if<Copy>(&step.action)) {
      Share& share = shares_[copy] = {.first = total, .piece_bytes = piece_bytes_for(*copy)};
      for (const Segment& segment : copy->segments) {
        share.pieces += (segment.bytes + share.piece_bytes - 1) / share.piece_bytes;
      }
      total += share.pieces;
    }
  }
  if (total > 0) {
    table_.reset(allocate_on_device(total * sizeof(CopyPiece)));
    pieces_.resize(total);
  }
}

void DeviceCopies::upload(const Storage& storage, cudaStream_t stream) {
  if (pieces_.empty()) {
    return;
  }
  for (const auto& entry : shares_) {
    const Copy& copy = *entry.first;
    const Share& share = entry.second;
    const std::uint64_t from_width = info(copy.conversion.from).bytes;
    const std::uint64_t to_width = info(copy.conversion.to).bytes;
    std::size_t piece = share.first;
    for (const Segment& segment : copy.segments) {
      for (std::uint64_t done = 0; done < segment.bytes; done += share.piece_bytes) {
        const std::uint64_t bytes = std::min(share.piece_bytes, segment.bytes - done);
        pieces_[piece++] = {storage.at(segment.from + done),
                            storage.at(segment.to + done / from_width * to_width),
                            static_cast<std::uint32_t>(bytes / from_width)};
      }
    }
  }
  check_cuda(cudaMemcpyAsync(table_.get(), pieces_.data(), pieces_.size() * sizeof(CopyPiece),
                             cudaMemcpyHostToDevice, stream),
             "cudaMemcpyAsync");
}

void DeviceCopies::enqueue(const Copy& copy, cudaStream_t stream) const {
  const Share& share = shares_.at(&copy);
  check_cuda(launch_copy(static_cast<const CopyPiece*>(table_.get()) + share.first,
                         static_cast<std::uint32_t>(share.pieces), copy.conversion.from,
                         copy.conversion.to, stream),
             "the copy kernel");
}

}  // namespace collbench
