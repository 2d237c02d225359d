#include "collbench/sources/layouts/layout_file.hpp"

#include <fmt/format.h>

#include <utility>

#include "collbench/base/limits.hpp"
#include "collbench/base/text.hpp"

namespace collbench {
namespace {

constexpr std::string_view kNoSizes =
    "no sizes were found; write one on each line, or give a CSV column or a JSON list the name "
    "`sizes`";

}  // namespace

LayoutFile::LayoutFile(std::string path, std::string_view text) : path_(std::move(path)) {
  const std::string_view start = trim(text);
  if (start.starts_with('[') || start.starts_with('{') || start.starts_with("//") ||
      start.starts_with("/*")) {
    read_json_layouts(text, *this);
  } else {
    read_text_layouts(text, *this);
  }
  if (layouts_.empty()) {
    refuse(1, kNoSizes);
  }
  end_layout();
}

void LayoutFile::begin_layout(std::string_view name, std::size_t line) {
  end_layout();
  if (!name.empty()) {
    on_line(line, [&] { check_layout_name(name); });
  }
  if (layouts_.size() == kMaxCases) {
    refuse(line,
           fmt::format("the layouts are past the limit of {} cases; split the file", kMaxCases));
  }
  layouts_.push_back({.name = std::string(name), .file = path_});
  layout_line_ = line;
  tensors_ = 0;
}

void LayoutFile::end_layout() const {
  if (!layouts_.empty() && layouts_.back().items.empty()) {
    refuse(layout_line_, kNoSizes);
  }
}

void LayoutFile::add_size(std::string_view size, std::size_t line) {
  if (layouts_.empty()) {
    begin_layout("", line);
  }
  on_line(line, [&] {
    SizeItem& item = layouts_.back().items.emplace_back(parse_size(size));
    item.line = line;
    count_tensors(tensors_, item);
  });
}

bool LayoutFile::leave_out_if_summary(std::string_view name, std::size_t line) {
  if (!is_summary_name(name)) {
    return false;
  }
  warn(line, fmt::format("{} was taken for a summary and not a tensor, and left out", quote(name)));
  return true;
}

void LayoutFile::mind_other_field(std::string_view heading, std::size_t line) {
  const std::string name = lower_case(heading);
  if (name.starts_with("repeat") || name == "copies" || name == "times" || name == "num_tensors") {
    refuse(line, fmt::format("{} would be ignored; write 256 tensors of 320 as the size 256@320",
                             quote(heading)));
  }
  if (name.ends_with("dtype") && !std::exchange(warned_of_dtype_, true)) {
    warn(line, fmt::format("{} is ignored; -d gives the data type of all tensors", quote(heading)));
  }
}

void LayoutFile::warn(std::size_t line, std::string_view message) {
  warnings_.push_back(at_line(path_, line, message));
}

void LayoutFile::refuse(std::size_t line, std::string_view message) const {
  throw InputError(at_line(path_, line, message));
}

}  // namespace collbench
