// The copy kernel, beside one device-to-device copy of the same bytes.

#include <benchmark/benchmark.h>

#include "collbench/backends/nccl/device_copies.hpp"
#include "collbench/backends/nccl/platform.hpp"
#include "packing.hpp"

namespace collbench::kernels {
namespace {

class GpuPacking final : public Sides {
 public:
  GpuPacking(const Timeline& timeline, const std::string& layout_option, CopyKind kind)
      : packing_(layout_option, kind),
        memory_(allocator_, memory_bytes(packing_.plan())),
        storage_(packing_.plan(), memory_, allocator_, timeline),
        copies_(packing_.plan(), storage_, stream_.get()) {
    check_cuda(cudaMemsetAsync(memory_.bytes().data(), 1, memory_.bytes().size(), stream_.get()),
               "cudaMemsetAsync");
  }

  double ours_us() override {
    return time_on_gpu([&] { copies_.enqueue(packing_.copy(), stream_.get()); });
  }

  double reference_us() override {
    const Segment& whole = packing_.whole();
    return time_on_gpu([&] {
      check_cuda(cudaMemcpyAsync(storage_.at(whole.to), storage_.at(whole.from), whole.bytes,
                                 cudaMemcpyDeviceToDevice, stream_.get()),
                 "cudaMemcpyAsync");
    });
  }

 private:
  // Back to back, and behind one that is not timed, so that the GPU does not wait for the host.
  template <typename Enqueue>
  double time_on_gpu(Enqueue enqueue) const {
    constexpr int kCopies = 10;
    enqueue();
    check_cuda(cudaEventRecord(start_.get(), stream_.get()), "cudaEventRecord");
    for (int copy = 0; copy < kCopies; ++copy) {
      enqueue();
    }
    check_cuda(cudaEventRecord(stop_.get(), stream_.get()), "cudaEventRecord");
    check_cuda(cudaStreamSynchronize(stream_.get()), "cudaStreamSynchronize");
    float milliseconds = 0;
    check_cuda(cudaEventElapsedTime(&milliseconds, start_.get(), stop_.get()),
               "cudaEventElapsedTime");
    return 1000.0 * milliseconds / kCopies;
  }

  Packing packing_;
  Allocator allocator_{allocate_on_device, release_on_device};
  Memory memory_;
  Storage storage_;
  Stream stream_ = make_stream("copies");
  DeviceCopies copies_;
  Event start_ = make_event();
  Event stop_ = make_event();
};

}  // namespace

std::vector<Row> gpu_rows(const Timeline& timeline) {
  int devices = 0;
  if (cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0) {
    return {};
  }
  check_cuda(cudaSetDevice(0), "cudaSetDevice");
  benchmark::AddCustomContext("backend", gpu_backend_name());
  std::vector<Row> rows = packing_rows<GpuPacking>("gpu_", timeline);
  for (Row& row : rows) {
    row.turns = kFewTurns;
  }
  return rows;
}

}  // namespace collbench::kernels
