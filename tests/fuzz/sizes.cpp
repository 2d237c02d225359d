// The values of --sizes, of a sweep's options, and of --groups.

#include "collbench/core/workload/partition.hpp"
#include "collbench/core/workload/sweep.hpp"
#include "collbench/sources/options/values.hpp"
#include "oracle.hpp"

namespace {

using namespace collbench;

// Written as MIN,MAX,STEP,FACTOR.
void use_sweep(std::string_view text) {
  const auto values = split(text, ',');
  const std::uint64_t first = read_bytes(values.front(), true);
  fuzz::require(first >= 1 && first <= kMaxLayoutBytes, "a byte count is within its limits");
  if (values.size() == 4) {
    const Sweep sweep{.min_bytes = first,
                      .max_bytes = read_bytes(values[1], false),
                      .step_bytes = read_bytes(values[2], false),
                      .factor = read_count(values[3], 1, INT32_MAX)};
    const std::vector<std::uint64_t> sizes = sweep_bytes(sweep);
    fuzz::require(std::ranges::is_sorted(sizes) && sizes.back() <= sweep.max_bytes,
                  "a sweep rises to its maximum at most");
  }
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  const std::string_view text(data, size);
  fuzz::run_or_refuse([&] { fuzz::use_layout(parse_layout(text)); });
  fuzz::run_or_refuse([&] { use_sweep(text); });
  fuzz::run_or_refuse([&] { make_partition(parse_groups(text), {0, 0, 2, 2}); });
  return 0;
}
