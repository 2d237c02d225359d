#include <fmt/format.h>

#include <array>

#include "collbench/plan/plan.hpp"
#include "collbench/workload/sizes.hpp"
#include "collbench/workload/text.hpp"

namespace collbench {
namespace {

constexpr std::size_t kMostLines = 60;

std::string show(Address address) {
  return fmt::format("{}+{}", address.buffer, address.offset);
}

class Lines {
 public:
  template <typename... Arguments>
  void add(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    if (++count_ <= kMostLines) {
      text_ += fmt::format("  {}\n", fmt::format(format, std::forward<Arguments>(arguments)...));
    }
  }

  std::string text() const {
    return count_ <= kMostLines
               ? text_
               : fmt::format("{}  ... and {}\n", text_, count_of(count_ - kMostLines, "more line"));
  }

 private:
  std::string text_;
  std::size_t count_ = 0;
};

void add_step(Lines& lines, const Plan& plan, std::size_t lane, const Launch& launch) {
  lines.add("stream {}: launch {}", lane, count_of(launch.calls.size(), "call"));
  for (const Call& call : launch.calls) {
    const Extents extents = call.operation.extents(plan.member);
    const auto side = [&](Blocks blocks, Address address) {
      return blocks.count == 0
                 ? "nothing"
                 : fmt::format("{} bytes at {}", call.operation.bytes(blocks), show(address));
    };
    lines.add("  {} {}: gives {}, gets {}", describe(call.operation.collective).name,
              format_sizes({call.operation.size}), side(extents.input, call.send),
              side(extents.output, call.receive));
  }
}

void add_step(Lines& lines, const Plan& /*plan*/, std::size_t lane, const Copy& copy) {
  constexpr std::array kVerbs{"copy", "pack", "unpack"};
  const Conversion& types = copy.conversion;
  lines.add("stream {}: {} {}{}", lane, kVerbs.at(static_cast<std::size_t>(copy.kind)),
            count_of(copy.segments.size(), "segment"),
            types.converts()
                ? fmt::format(" from {} to {}", info(types.from).name, info(types.to).name)
                : "");
  for (const Segment& segment : copy.segments) {
    lines.add("  {} bytes from {} to {}", segment.bytes, show(segment.from), show(segment.to));
  }
}

}  // namespace

std::string plan_text(const Plan& plan) {
  Lines lines;
  const std::uint64_t lasting = plan.buffers.front().bytes;
  lines.add("buffer 0: {} bytes, allocated once{}", lasting,
            plan.staging_bytes == 0
                ? ""
                : fmt::format("; the first {} are for packing", plan.staging_bytes));
  if (plan.buffers.size() > 1) {
    lines.add("{} more: {} bytes, allocated in each repeat",
              count_of(plan.buffers.size() - 1, "buffer"), memory_bytes(plan) - lasting);
  }
  for (const Step& step : plan.steps) {
    std::visit([&](const auto& action) { add_step(lines, plan, step.lane, action); }, step.action);
  }
  return lines.text();
}

}  // namespace collbench
