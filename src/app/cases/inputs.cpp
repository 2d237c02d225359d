#include "collbench/app/cases/inputs.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "collbench/base/text.hpp"
#include "collbench/results/output_file.hpp"
#include "collbench/sources/files/file_text.hpp"
#include "collbench/sources/layouts/layout_file.hpp"
#include "collbench/sources/models/model_source.hpp"
#include "collbench/sources/traces/replay.hpp"

namespace collbench {
namespace {

// A rank need not have the file. But if it has one that differs, the user may have meant that one.
void require_no_other_copy(const std::string& path, const std::string& text) {
  std::error_code unreadable;
  std::string own = text;
  try {
    own = std::filesystem::is_regular_file(path, unreadable) ? read_text(path) : text;
  } catch (const InputError&) {
    // A copy that cannot be read counts as missing.
  }
  if (own != text) {
    throw InputError(fmt::format(
        "its copy of the layout file {} differs from rank 0's; update it, or remove it and rank "
        "0's is used",
        quote(path)));
  }
}

void add_notes(Inputs& inputs, const std::vector<std::string>& notes) {
  inputs.notes.insert(inputs.notes.end(), notes.begin(), notes.end());
}

// Collective. Runs `read` on rank 0 alone, and gives every rank its text or its InputError.
template <typename Read>
std::string read_on_root(const World& world, Read read) {
  std::string text;
  world.refuse_together([&] { text = world.is_root() ? read() : ""; });
  world.broadcast(text, 0);
  return text;
}

void share_layout_file(const std::string& path, Inputs& inputs, const World& world) {
  world.progress().enter("the reading of a layout file");
  const std::string text = read_on_root(world, [&] {
    try {
      return read_text(path);
    } catch (const InputError& error) {
      throw InputError(fmt::format(
          "--layout: cannot read {} on {}: {}; use {}, or a file of sizes that rank 0 can read",
          quote(path), world.host(0), error.what(), kDefaultPreset));
    }
  });
  world.refuse_together([&] {
    if (!world.is_root()) {
      require_no_other_copy(path, text);
    }
  });
  const LayoutFile file(path, text);
  inputs.layouts_of_file[path] = file.layouts();
  add_notes(inputs, file.warnings());
}

void share_model(const Request& request, Inputs& inputs, const World& world) {
  world.progress().enter("the reading of the model");
  inputs.model = decode_model(read_on_root(world, [&] {
    const Model model = load_model(request.source.model);
    add_notes(inputs, model.notes);
    return encode_model(model);
  }));
}

void share_trace(const Request& request, Inputs& inputs, const World& world) {
  world.progress().enter("the reading of the trace");
  std::vector<TracedOperation> operations;
  world.refuse_together([&] {
    if (world.is_root()) {
      Trace trace = read_trace(request.source.trace, [&] { world.progress().beat(); });
      fit_to_ranks(trace, inputs.partition->group_size());
      add_notes(inputs, trace.notes);
      operations = std::move(trace.operations);
    }
  });
  operations.resize(world.sum(operations.size()));
  world.broadcast(std::as_writable_bytes(std::span(operations)), 0);
  inputs.traced_step = std::make_shared<const TrainingStep>(replay_of(operations));
}

}  // namespace

std::vector<std::string> input_files(const Request& request) {
  return input_files(request.source, request.layouts);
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
  for (const LayoutSpec& spec : request.layouts) {
    if (!spec.file.empty()) {
      share_layout_file(spec.file, inputs, world);
    }
  }
  if (!request.source.model.empty()) {
    share_model(request, inputs, world);
  }
  if (!request.source.trace.path.empty()) {
    share_trace(request, inputs, world);
  }
  return inputs;
}

}  // namespace collbench
