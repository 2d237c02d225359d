#include "collbench/backends/nccl/device_data.hpp"

#include <algorithm>

#include "collbench/backends/nccl/platform.hpp"

namespace collbench {
namespace {

// Waits, so that the host side may be reused or read straight away.
void copy_now(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
              cudaStream_t stream) {
  check_cuda(cudaMemcpyAsync(to, from, bytes, kind, stream), "cudaMemcpyAsync");
  check_cuda(cudaStreamSynchronize(stream), "cudaStreamSynchronize");
}

}  // namespace

DeviceData::DeviceData()
    : device_pieces_(allocate_on_device(kPiecesPerLaunch * sizeof(Piece))),
      device_tally_(allocate_on_device(sizeof(Tally))) {}

template <typename Launcher>
void DeviceData::for_each_table(std::span<const Region> regions, const Storage& storage,
                                cudaStream_t stream, Launcher launch) {
  const auto flush = [&] {
    copy_now(device_pieces_.get(), pieces_.data(), pieces_.size() * sizeof(Piece),
             cudaMemcpyHostToDevice, stream);
    launch(static_cast<const Piece*>(device_pieces_.get()),
           static_cast<std::uint32_t>(pieces_.size()));
    pieces_.clear();
    region_of_piece_.clear();
  };
  for (std::size_t number = 0; number < regions.size(); ++number) {
    const Region& region = regions[number];
    const std::uint32_t width = info(region.pattern.dtype).bytes;
    for (std::uint64_t first = 0; first < region.count; first += kPieceElements) {
      const auto count = std::min<std::uint64_t>(kPieceElements, region.count - first);
      pieces_.push_back({storage.at(region.address + first * width), first,
                         static_cast<std::uint32_t>(count), region.pattern});
      region_of_piece_.push_back(number);
      if (pieces_.size() == kPiecesPerLaunch) {
        flush();
      }
    }
  }
  if (!pieces_.empty()) {
    flush();
  }
}

void DeviceData::fill(std::span<const Region> regions, const Storage& storage,
                      cudaStream_t stream) {
  for_each_table(regions, storage, stream, [&](const Piece* table, std::uint32_t count) {
    check_cuda(launch_fill(table, count, stream), "the fill kernel");
  });
  // A rank still filling would start its next batch late, and the others would time the wait.
  check_cuda(cudaStreamSynchronize(stream), "the fill kernel");
}

CheckResult DeviceData::check(std::span<const Region> regions, const Storage& storage,
                              cudaStream_t stream) {
  CheckResult result;
  for_each_table(regions, storage, stream, [&](const Piece* table, std::uint32_t count) {
    Tally tally;
    auto* const device_tally = static_cast<Tally*>(device_tally_.get());
    copy_now(device_tally, &tally, sizeof tally, cudaMemcpyHostToDevice, stream);
    check_cuda(launch_check(table, count, device_tally, stream), "the check kernel");
    copy_now(&tally, device_tally, sizeof tally, cudaMemcpyDeviceToHost, stream);

    result.wrong += tally.wrong;
    if (tally.wrong != 0 && !result.first) {
      const std::size_t number = tally.first / kPieceElements;
      const std::uint64_t element = tally.first % kPieceElements;
      const Piece& piece = pieces_.at(number);
      const std::uint32_t width = piece.pattern.encoding.bytes;
      result.first = Mismatch{region_of_piece_[number], piece.first + element};
      copy_now(&result.first->actual_bits,
               static_cast<const std::byte*>(piece.data) + element * width, width,
               cudaMemcpyDeviceToHost, stream);
    }
  });
  return result;
}

}  // namespace collbench
