#include <fmt/format.h>

#include <array>
#include <span>

#include "collbench/base/text.hpp"
#include "collbench/core/plan/plan.hpp"
#include "collbench/core/workload/sizes.hpp"

namespace collbench {
namespace {

constexpr std::size_t kMostLines = 60;
constexpr std::array kCopyVerbs{"copy", "pack", "unpack"};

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

void add_action(Lines& lines, std::size_t lane, const Launch& launch) {
  lines.add("stream {}: launch {}", lane, count_of(launch.calls.size(), "call"));
  for (const Call& call : launch.calls) {
    const Extents extents = call.operation.extents(call.member);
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

void add_action(Lines& lines, std::size_t lane, const Copy& copy) {
  const Conversion& types = copy.conversion;
  lines.add("stream {}: {} {}{}", lane, kCopyVerbs.at(static_cast<std::size_t>(copy.kind)),
            count_of(copy.segments.size(), "segment"),
            types.converts()
                ? fmt::format(" from {} to {}", info(types.from).name, info(types.to).name)
                : "");
  for (const Segment& segment : copy.segments) {
    lines.add("  {} bytes from {} to {}", segment.bytes, show(segment.from), show(segment.to));
  }
}

std::string short_form(const Action& action) {
  const auto* const copy = std::get_if<Copy>(&action.work);
  const auto text_of = [](const Call& call) { return short_text(call.operation); };
  return copy != nullptr ? kCopyVerbs.at(static_cast<std::size_t>(copy->kind))
                         : joined(mapped(action.calls(), text_of), ", with ");
}

std::string script_text(const Plan& plan) {
  const auto prefix_of = [&](std::size_t stream) {
    return stream == kComputeStream ? "compute stream: "
           : plan.streams == 1      ? ""
                                    : fmt::format("stream {}: ", stream);
  };
  Lines lines;
  for (const Instruction& instruction : plan.script) {
    const auto* const issue = std::get_if<Issue>(&instruction);
    if (issue != nullptr && plan.parts.empty()) {
      lines.add("start the steps above");
    } else if (issue != nullptr) {
      for (const Action& action : plan.actions_in(issue->actions)) {
        lines.add("{}{}", prefix_of(issue->stream), short_form(action));
      }
    } else if (const auto* const wait = std::get_if<StreamWait>(&instruction)) {
      lines.add("{}wait for {}", prefix_of(wait->waiter),
                wait->awaited == kComputeStream ? "the compute"
                : plan.streams == 1             ? "the communication"
                                                : fmt::format("stream {}", wait->awaited));
    } else if (std::holds_alternative<Compute>(instruction)) {
      lines.add("compute stream: compute");
    }
  }
  return plan.script.empty() ? "" : fmt::format("  in this order:\n{}", lines.text());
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
  // A training step's actions are shown in the script instead.
  for (const Action& action :
       plan.parts.empty() ? std::span(plan.actions) : std::span<const Action>()) {
    std::visit([&](const auto& work) { add_action(lines, action.lane, work); }, action.work);
  }
  return lines.text() + script_text(plan);
}

}  // namespace collbench
