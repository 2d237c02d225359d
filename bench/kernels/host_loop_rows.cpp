// The host's loops over data, beside one memcpy of the same bytes.

#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <cstring>

#include "collbench/backends/mpi/executable.hpp"
#include "collbench/backends/mpi/host_copy.hpp"
#include "collbench/backends/mpi/host_data.hpp"
#include "packing.hpp"

namespace collbench::kernels {
namespace {

double memcpy_us(const Peers& peers, std::byte* to, const std::byte* from, std::uint64_t bytes) {
  return time_each(peers, repeats_for(bytes), [=] {
    std::memcpy(to, from, bytes);
    benchmark::ClobberMemory();
  });
}

class HostPacking final : public Sides {
 public:
  HostPacking(const Testbed& testbed, const std::string& layout_option, CopyKind kind)
      : group_(testbed.group),
        packing_(layout_option, kind),
        memory_(allocator_, memory_bytes(packing_.plan())),
        storage_(packing_.plan(), memory_, allocator_, testbed.timeline) {
    std::memset(memory_.bytes().data(), 1, memory_.bytes().size());
  }

  double ours_us() override {
    return time_each(group_, repeats_for(packing_.whole().bytes),
                     [&] { copy_on_host(packing_.copy(), storage_); });
  }

  double reference_us() override {
    const Segment& whole = packing_.whole();
    return memcpy_us(group_, storage_.at(whole.to), storage_.at(whole.from), whole.bytes);
  }

 private:
  const Group& group_;
  Packing packing_;
  Allocator allocator_ = host_allocator();
  Memory memory_;
  Storage storage_;
};

class HostPattern final : public Sides {
 public:
  HostPattern(const Testbed& testbed, bool checks, const Pattern& pattern, std::uint64_t bytes)
      : group_(testbed.group),
        checks_(checks),
        pattern_(pattern),
        bytes_(bytes),
        count_(bytes / pattern.encoding.bytes),
        memory_(allocator_, 2 * bytes) {
    fill_on_host(memory_.bytes().data(), count_, pattern_);
  }

  double ours_us() override {
    return time_each(group_, repeats_for(bytes_), [&] {
      if (!checks_) {
        fill_on_host(memory_.bytes().data(), count_, pattern_);
      } else if (check_on_host(memory_.bytes().data(), count_, pattern_).wrong > 0) {
        throw std::runtime_error("the check does not find what the fill wrote");
      }
    });
  }

  double reference_us() override {
    return memcpy_us(group_, memory_.bytes().data() + bytes_, memory_.bytes().data(), bytes_);
  }

 private:
  const Group& group_;
  bool checks_;
  Pattern pattern_;
  std::uint64_t bytes_;
  std::uint64_t count_;
  Allocator allocator_ = host_allocator();
  Memory memory_;
};

}  // namespace

std::vector<Row> host_loop_rows(const Testbed& testbed) {
  std::vector<Row> rows = packing_rows<HostPacking>("", testbed);
  constexpr DType kType = DType::float16;
  const int ranks = testbed.group.size();
  for (const bool checks : {false, true}) {
    for (const bool sums : {false, true}) {
      const Pattern pattern = !sums    ? copy_pattern(kType, {}, 0)
                              : checks ? result_pattern(kType, Reduction::sum, {}, ranks)
                                       : operand_pattern(kType, Reduction::sum, {}, 0, ranks);
      for (const std::uint64_t bytes : {64U << 10U, 1U << 20U, 32U << 20U}) {
        rows.push_back(row_of<HostPattern>(
            fmt::format("{}/{}/{}", checks ? "check" : "fill", sums ? "summed" : "moved", bytes),
            std::cref(testbed), checks, pattern, bytes));
      }
    }
  }
  return rows;
}

}  // namespace collbench::kernels
