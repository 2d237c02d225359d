#include "collbench/app/cases/inputs.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "collbench/base/text.hpp"
#include "collbench/results/output_file.hpp"
#include "collbench/sources/files/input_stream.hpp"
#include "collbench/sources/layouts/layout_file.hpp"
#include "collbench/sources/layouts/matrix_file.hpp"
#include "collbench/sources/models/model_source.hpp"
#include "collbench/sources/steps/step_file.hpp"
#include "collbench/sources/traces/replay.hpp"

namespace collbench {
namespace {

// Collective. Runs `read` on rank 0 alone, and gives every rank its text or its InputError.
template <typename Read>
std::string read_on_root(const World& world, Read read) {
  std::string text;
  world.refuse_together([&] { text = world.is_root() ? read() : ""; });
  world.broadcast(text, 0);
  return text;
}

// Collective. Another rank need not have the file. But if it has a copy that differs, the user may
// have meant that one, so this is an error.
std::string share_file(const std::string& path, std::string_view kind, std::string_view fix,
                       const World& world) {
  std::string text = read_on_root(world, [&] {
    try {
      return read_text(path);
    } catch (const InputError& error) {
      throw InputError("--{}: cannot read {} on {}: {}{}", kind, quote(path), world.host(0),
                       error.what(), fix);
    }
  });
  std::error_code unreadable;
  bool differs = false;
  try {
    differs = !world.is_root() && std::filesystem::is_regular_file(path, unreadable) &&
              read_text(path) != text;
  } catch (const InputError&) {
    // A copy that cannot be read counts as missing.
  }
  world.refuse_together([&] {
    if (differs) {
      throw InputError(
          "its copy of the {} file {} differs from rank 0's; update it, or remove it "
          "and rank 0's is used",
          kind, quote(path));
    }
  });
  return text;
}

void share_layouts(const Request& request, Inputs& inputs, const World& world) {
  world.progress().enter("the reading of a layout file");
  for (const LayoutSpec& spec : request.layouts) {
    if (!spec.file.empty()) {
      const std::string fix = fmt::format(", or use {}", kDefaultPreset);
      LayoutFile file(spec.file, share_file(spec.file, "layout", fix, world));
      inputs.layouts_of_file[spec.file] = std::move(file.layouts);
      append(inputs.notes, file.warnings);
    }
  }
  const std::optional<double> scale = request.nccl_tests_matrix_scale;
  for (const std::string& path : request.matrix_files) {
    const std::string text = share_file(path, "matrix", "", world);
    inputs.matrices.push_back(
        scale ? parse_nccl_tests_matrix(path, text, *scale, inputs.partition->group_size())
              : parse_matrix(path, text));
  }
}

void share_model(const Request& request, Inputs& inputs, const World& world) {
  world.progress().enter("the reading of the model");
  inputs.model = decode_model(read_on_root(world, [&] {
    const Model model = load_model(request.source.model);
    append(inputs.notes, model.notes);
    return encode_model(model);
  }));
}

TrainingStep share_trace(const TraceSource& source, Inputs& inputs, const World& world) {
  world.progress().enter("the reading of the trace");
  const int ranks = inputs.partition->group_size();
  std::vector<std::uint64_t> packed;
  const std::string step_file = read_on_root(world, [&] {
    TracedJob job = read_job({source.path}, source, [&] { world.progress().beat(); });
    if (!job.is_step_file()) {
      packed = pack_calls(replay_of(std::move(job), ranks, inputs.notes));
      return std::string();
    }
    if (!std::filesystem::is_regular_file(source.path)) {
      throw InputError(quote(source.path) +
                       " is a step file, which is read twice; save it to a file");
    }
    return read_text(source.path);
  });
  if (!step_file.empty()) {
    return read_step(source.path, step_file, ranks, inputs.notes);
  }
  packed.resize(world.sum(packed.size()));
  world.broadcast(std::as_writable_bytes(std::span(packed)), 0);
  return match_calls(unpack_calls(packed));
}

}  // namespace

std::vector<std::string> input_files(const Request& request) {
  std::vector<std::string> files = input_files(request.source, request.layouts);
  append(files, request.matrix_files);
  return files;
}

Inputs read_inputs(const Request& request, const World& world) {
  Inputs inputs{.notes = request.notes};
  world.refuse_together([&] {
    if (world.is_root()) {
      require_not_an_input(request.output.file, input_files(request));
    }
    inputs.partition =
        std::make_shared<const Partition>(make_partition(request.groups, world.nodes()));
  });
  for (const std::vector<int>& group : inputs.partition->groups) {
    if (const auto own = std::ranges::find(group, world.rank()); own != group.end()) {
      inputs.own_rank = static_cast<int>(own - group.begin());
    }
  }
  share_layouts(request, inputs, world);
  if (!request.source.model.empty()) {
    share_model(request, inputs, world);
  }
  if (!request.source.trace.path.empty()) {
    inputs.traced_step =
        std::make_shared<const TrainingStep>(share_trace(request.source.trace, inputs, world));
  }
  return inputs;
}

}  // namespace collbench
