// A worked example for each descriptor, on three ranks with rank 1 as the root.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <map>

#include "collbench/core/workload/workload.hpp"

namespace collbench {
namespace {

struct Example {
  // Each rank's blocks. `b2` is block 2 of rank 1, and `+2` the reduction of everyone's block 2.
  std::string inputs;
  std::string outputs;
  std::uint64_t bytes;  // For float32 tensors of sizes 10 and 1.
  double bus_factor;
};

const std::map<std::string_view, Example>& examples() {
  static const std::map<std::string_view, Example> table{
      {"allgather", {"a0|b1|c2|", "a0b1c2|a0b1c2|a0b1c2|", 132, 2.0 / 3}},
      {"allreduce", {"a0|b0|c0|", "+0|+0|+0|", 44, 4.0 / 3}},
      {"reducescatter", {"a0a1a2|b0b1b2|c0c1c2|", "+0|+1|+2|", 132, 2.0 / 3}},
      {"broadcast", {"|b0||", "b0|b0|b0|", 44, 1}},
      {"reduce", {"a0|b0|c0|", "|+0||", 44, 1}},
      {"alltoall", {"a0a1a2|b0b1b2|c0c1c2|", "a0b0c0|a1b1c1|a2b2c2|", 132, 2.0 / 3}},
      {"gather", {"a0|b1|c2|", "|a0b1c2||", 132, 2.0 / 3}},
      {"scatter", {"|b0b1b2||", "b0|b1|b2|", 132, 2.0 / 3}},
      {"sendrecv", {"a0|b0|c0|", "c0|a0|b0|", 44, 1}},
      {"alltoallv", {"a0a1a2|b3b4b5|c6c7c8|", "a0b3c6|a1b4c7|a2b5c8|", 132, 2.0 / 3}},
  };
  return table;
}

std::string show(Source source) {
  return fmt::format("{}{}", source.rank == kEveryRank ? '+' : static_cast<char>('a' + source.rank),
                     source.block);
}

TEST(Collective, EachDescriptorGivesItsWorkedExample) {
  for (const Collective& collective : collectives()) {
    SCOPED_TRACE(collective.name);
    ASSERT_TRUE(examples().contains(collective.name)) << "add an example for it";
    const Example& example = examples().at(collective.name);
    std::string inputs;
    std::string outputs;
    for (int rank = 0; rank < 3; ++rank) {
      const Role role{rank, 3, 1};
      const Extents extents{collective.input(role), collective.output(role)};
      for (std::uint64_t block = extents.input.first; block < extents.input.end(); ++block) {
        inputs += show({rank, block});
      }
      for (std::uint64_t block = extents.output.first; block < extents.output.end(); ++block) {
        outputs += show(collective.source(role, block));
      }
      inputs += '|';
      outputs += '|';
    }
    EXPECT_EQ(&describe(collective.id), &collective);
    EXPECT_EQ(inputs, example.inputs);
    EXPECT_EQ(outputs, example.outputs);
    EXPECT_EQ(collective.reduces, outputs.find('+') != std::string::npos);
    EXPECT_EQ(collective.rooted, inputs.starts_with('|') || outputs.starts_with('|'));
    EXPECT_EQ(message_bytes(batch_of({collective.id, DType::float32}, {10, 1}), 3), example.bytes);
    EXPECT_DOUBLE_EQ(collective.bus_factor(3), example.bus_factor);
  }
}

}  // namespace
}  // namespace collbench
