#include <fmt/format.h>

#include <utility>

#include "collbench/base/text.hpp"
#include "collbench/results/columns.hpp"
#include "collbench/results/figure.hpp"
#include "collbench/sources/layouts/layout_file.hpp"
#include "collbench/sources/options/values.hpp"
#include "collbench/tools/commands/commands.hpp"
#include "collbench/tools/commands/model_request.hpp"

namespace collbench {
namespace {

class ShardTable {
 public:
  explicit ShardTable(const ShardedModel& sharded)
      : model_(sharded.model), sharding_(sharded.sharding) {}

  std::string text() {
    std::uint64_t shards = 0;
    for (const ModelUnit& unit :
         sharding_.scheme == Scheme::ddp ? gradient_buckets(model_, sharding_) : units_of(model_)) {
      shards += add_unit(unit);
    }
    add_row("total", "", model_.elements, shards);
    const auto in_bytes = [&](std::uint64_t elements) {
      return short_bytes(static_cast<double>(elements) * info(sharding_.dtype).bytes);
    };
    return fmt::format("{}: {} under {} on {}; in {} that is {}, and {} for each rank\n\n{}",
                       model_.name, count_of(model_.tensors.size(), "tensor"),
                       name_of(sharding_.scheme), count_of(sharding_.ranks, "rank"),
                       info(sharding_.dtype).name, in_bytes(model_.elements), in_bytes(shards),
                       in_columns(rows_, 2));
  }

 private:
  // Returns the elements of the unit that one rank holds.
  std::uint64_t add_unit(const ModelUnit& unit) {
    const std::uint64_t shard = sum_of(sizes_of(model_, unit, sharding_), &TensorSize::largest);
    if (!unit.tensors.empty()) {
      add_row(unit.name, "", elements_in(model_, unit), shard);
    }
    for (const std::size_t number : unit.tensors) {
      const ModelTensor& tensor = model_.tensors[number];
      add_row("  " + tensor.name, format_shape(tensor.shape), tensor.elements,
              sharding_.scheme == Scheme::fsdp1 ? std::nullopt
                                                : std::optional(shard_of(tensor, sharding_)));
    }
    return shard;
  }

  void add_row(std::string name, std::string shape, std::uint64_t elements,
               std::optional<std::uint64_t> shard) {
    const auto holders =
        static_cast<std::uint64_t>(splits_parameters(sharding_.scheme) ? sharding_.ranks : 1);
    rows_.push_back({std::move(name), std::move(shape), std::to_string(elements),
                     shard ? std::to_string(*shard) : kUndefined,
                     shard ? std::to_string(*shard * holders - elements) : kUndefined,
                     fmt::format("{:.2f}%", 100 * static_cast<double>(elements) /
                                                static_cast<double>(model_.elements))});
  }

  const Model& model_;
  const Sharding& sharding_;
  std::vector<Cells> rows_{{"name", "shape", "elements", "shard", "padding", "share"}};
};

}  // namespace

CommandOutput layout_command(const std::vector<std::string>& command) {
  ModelRequest request;
  bool wants_sizes = false;
  const OptionSpec format = choice(
      "--format", "sizes is a line for each unit: its name, a tab, and its counts, for --layout",
      wants_sizes, {{"table", false}, {"sizes", true}});
  const ParsedCommand parsed = parse_options(
      {.name = "collbench layout",
       .purpose = "Prints a model's tensors, and the shard that each rank holds.",
       .examples = "Examples:\n"
                   "  collbench layout --model llama3-8b --shard fsdp2 --ranks 64\n"
                   "  collbench layout --model resnet50 --shard ddp -d float32 --format sizes",
       .groups = {request.options(), {"Output", {format}}}},
      command);
  require_model_or_trace(parsed.given, false);
  CommandOutput output;
  const ShardedModel sharded = request.load(output.notes);
  output.text = wants_sizes ? format_layouts(layouts_of(sharded.model, sharded.sharding))
                            : ShardTable(sharded).text();
  return output;
}

}  // namespace collbench
