#pragma once

// Any input may be refused with an InputError. Anything else that goes wrong is a finding.

#include <cstdio>
#include <cstdlib>

#include "collbench/base/errors.hpp"
#include "collbench/base/limits.hpp"
#include "collbench/base/text.hpp"
#include "collbench/core/workload/layout.hpp"
#include "collbench/core/workload/workload.hpp"

namespace collbench::fuzz {

inline void require(bool holds, const char* rule) {
  if (!holds) {
    std::fprintf(stderr, "broken: %s\n", rule);
    std::abort();
  }
}

inline void require_readable(std::string_view message) {
  constexpr std::size_t kLongest = 1000;
  require(!message.empty() && message.size() < kLongest, "a message is short");
  require(is_printable(message), "a message is safe to print");
}

template <typename Step>
void run_or_refuse(Step step) {
  try {
    step();
  } catch (const InputError& error) {
    require_readable(error.what());
  }
}

// Takes a layout as far as a run would before it allocates.
inline void use_layout(const LayoutSpec& spec) {
  constexpr std::uint64_t kMostToExpand = 2000;
  constexpr int kRanks = 3;
  std::uint64_t tensors = 0;
  for (const SizeItem& item : spec.items) {
    tensors += item.tensors;
  }
  require(tensors > 0 && tensors <= kMaxTensors, "a layout has from one tensor to the limit");
  for (const DType dtype : {DType::int8, DType::float64}) {
    run_or_refuse([&] {
      if (tensors > kMostToExpand) {
        return;
      }
      const Layout layout = resolve(spec, dtype, CollectiveId::allgather, kRanks);
      require(is_printable(layout.name) && layout.name.find('/') == std::string::npos,
              "a name can be a part of a case's");
      const auto operations = batch_of({CollectiveId::allgather, dtype}, layout.sizes);
      require(message_bytes(operations, kRanks) <= kMaxLayoutBytes, "bytes are within the limit");
      try {
        const LayoutSpec again = parse_layout(format_sizes(layout.sizes));
        require(resolve(again, dtype, CollectiveId::allgather, kRanks).sizes == layout.sizes,
                "sizes read back as they were written");
      } catch (const InputError&) {
        require(false, "sizes that were written can be read");
      }
    });
  }
}

}  // namespace collbench::fuzz
