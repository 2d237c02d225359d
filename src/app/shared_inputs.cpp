#include "collbench/app/shared_inputs.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <utility>

#include "collbench/base/text.hpp"
#include "collbench/results/output_file.hpp"
#include "collbench/sources/files/file_text.hpp"
#include "collbench/sources/layouts/layout_file.hpp"
#include "collbench/sources/models/model_source.hpp"
#include "collbench/sources/traces/replay.hpp"

namespace collbench {
namespace {

// A rank need not have the file, but one that has must not have been meant to run another.
void require_no_other_copy(const std::string& path, const std::string& text) {
  std::error_code unreadable;
  std::string own = text;
  try {
    own = std::filesystem::is_regular_file(path, unreadable) ? read_text(path) : text;
  } catch (const InputError&) {
    // As good as missing.
  }
  if (own != text) {
    throw InputError(fmt::format(
        "its copy of the layout file {} differs from rank 0's; update it, or remove it and rank "
        "0's is used",
        quote(path)));
  }
}

LayoutFile share_layout_file(const std::string& path, const World& world) {
  std::string text;
  world.refuse_together([&] {
    try {
      text = world.is_root() ? read_text(path) : "";
    } catch (const InputError& error) {
      throw InputError(fmt::format(
          "--layout: cannot read {} on {}: {}; use {}, or a file of sizes that rank 0 can read",
          quote(path), world.host(0), error.what(), kDefaultPreset));
    }
  });
  world.broadcast(text, 0);
  world.refuse_together([&] {
    if (!world.is_root()) {
      require_no_other_copy(path, text);
    }
  });
  return {path, text};
}

void read_layout_files(Options& options, const World& world) {
  for (LayoutSpec& spec : std::exchange(options.layouts, {})) {
    if (spec.file.empty()) {
      options.layouts.push_back(std::move(spec));
      continue;
    }
    world.progress().enter("the reading of a layout file");
    const LayoutFile file = share_layout_file(spec.file, world);
    options.layouts.insert(options.layouts.end(), file.layouts().begin(), file.layouts().end());
    options.warnings.insert(options.warnings.end(), file.warnings().begin(), file.warnings().end());
  }
}

void share_model(Options& options, const World& world) {
  world.progress().enter("the reading of the model");
  std::string encoded;
  world.refuse_together([&] {
    if (world.is_root()) {
      const Model model = load_model(options.source.model);
      options.warnings.insert(options.warnings.end(), model.notes.begin(), model.notes.end());
      encoded = encode_model(model);
    }
  });
  world.broadcast(encoded, 0);
  options.model = std::make_shared<const Model>(decode_model(encoded));
  if (options.dtypes.values.empty()) {
    options.dtypes.values = {settle_dtype(*options.model, options.warnings)};
  }
}

void share_trace(Options& options, const World& world) {
  world.progress().enter("the reading of the trace");
  world.refuse_together([&] {
    const int ranks = make_partition(options.groups, world.nodes()).group_size();
    if (world.is_root()) {
      Trace trace = read_trace(options.source.trace, [&] { world.progress().beat(); });
      fit_to_ranks(trace, ranks);
      options.warnings.insert(options.warnings.end(), trace.notes.begin(), trace.notes.end());
      options.traced = std::move(trace.operations);
    }
  });
  options.traced.resize(world.sum(options.traced.size()));
  world.broadcast(std::as_writable_bytes(std::span(options.traced)), 0);
}

}  // namespace

void read_input_files(Options& options, const World& world) {
  world.refuse_together([&] {
    if (world.is_root()) {
      require_not_an_input(options.output.file, input_files(options.source, options.layouts));
    }
  });
  read_layout_files(options, world);
  if (!options.source.model.empty()) {
    share_model(options, world);
  }
  if (!options.source.trace.path.empty()) {
    share_trace(options, world);
  }
}

}  // namespace collbench
